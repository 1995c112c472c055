"""The order of an ordinal model's classes, which the caller states with a parameter or with y's own type."""

import warnings
from typing import Any

import numpy as np


def stated_order(y: Any) -> list[Any] | None:
    """The categories of an ordered pandas categorical or a polars Enum, which may be a frame's only column."""
    dtype: Any = next(iter(y.dtypes), None) if hasattr(y, "columns") else getattr(y, "dtype", None)
    is_ordered = getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"
    return list(dtype.categories) if is_ordered else None


def rank_classes(classes: np.ndarray, order: Any) -> np.ndarray:
    """The places of the sorted `classes`, from the lowest class to the highest."""
    labels = classes.tolist()
    if order is None:
        if len(labels) > 2 and isinstance(labels[0], str):
            warnings.warn(
                f"y holds text with no stated order, so its classes are taken alphabetically, from {labels[0]!r} up to "
                f"{labels[-1]!r}. State the order with order=[lowest, ..., highest], an ordered pandas categorical or "
                "a polars Enum.",
                stacklevel=4,
            )
        return np.arange(len(labels))
    if np.ndim(order) != 1 or len(set(order)) != len(order):
        raise ValueError(f"order must list each class once, from the lowest to the highest, but is {order!r}.")
    ranks = {label: rank for rank, label in enumerate(order)}
    if not ranks.keys() >= set(labels) and labels == list(range(len(ranks))):
        labels = sorted(ranks)  # cross_val_predict and the ensembles replace each label with its place among these
    unlisted = [label for label in labels if label not in ranks]
    if unlisted:
        raise ValueError(f"order must list every class of y and, if y numbers them, no other; it lacks {unlisted}.")
    return np.argsort([ranks[label] for label in labels])
