"""From what callers pass (arrays, lists, data frames with text or category columns) to float32 matrices and weights."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, validate_data

from ml.layout import MAX_FEATURES

Categories = dict[int, list[str]]  # for each column of labels, by position: the labels, whose places are their values

_LABEL_TYPES = (nw.String, nw.Categorical, nw.Enum)


def find_categories(X: Any) -> Categories:
    if not nw.dependencies.is_into_dataframe(X):
        return {}
    columns = enumerate(nw.from_native(X, eager_only=True).iter_columns())
    return {
        position: sorted(column.drop_nulls().cast(nw.String).unique().to_list())
        for position, column in columns
        if column.dtype in _LABEL_TYPES
    }


def to_matrix(estimator: Any, X: Any, categories: Categories, reset: bool) -> np.ndarray:
    """Check X against the columns that the estimator was fitted on, or with `reset` record them."""
    validate_data(estimator, X, reset=reset, skip_check_array=True, ensure_2d=False)  # the names alone
    if categories and not nw.dependencies.is_into_dataframe(X):
        raise ValueError("The model was fitted on a data frame with columns of labels, so X must be a data frame too.")
    if categories and X.shape[1] > max(categories):
        frame = nw.from_native(X, eager_only=True)
        numbered = [_number(frame[:, position], labels) for position, labels in categories.items()]
        X = frame.with_columns(*numbered).to_native()
    if issparse(X):
        X = X.astype(np.float32).toarray()
    with np.errstate(over="ignore"):  # what overflows is refused with the infinities
        X = check_array(X, dtype=np.float32, order="C", ensure_all_finite=False, estimator=estimator, input_name="X")
    if reset:
        if X.shape[1] > MAX_FEATURES:
            raise ValueError(f"X has {X.shape[1]:,} features, but the limit is {MAX_FEATURES:,}.")
        estimator.n_features_in_ = X.shape[1]
    elif X.shape[1] != estimator.n_features_in_:
        expected = f"{type(estimator).__name__} is expecting {estimator.n_features_in_} features as input"
        raise ValueError(f"X has {X.shape[1]} features, but {expected}.")
    return X


def _number(column: Any, labels: list[str]) -> Any:
    """Each label's place among `labels`; null for one that is not there."""
    places = column.cast(nw.String).replace_strict(labels, range(len(labels)), default=None, return_dtype=nw.Float64)
    return places.alias(column.name)


def categorical_mask(estimator: Any, categories: Categories) -> np.ndarray:
    """Columns of labels, and those that `categorical_features` gives by position, name or mask."""
    n_features, chosen = estimator.n_features_in_, estimator.categorical_features
    mask = np.zeros(n_features, bool)
    mask[list(categories)] = True
    if chosen is None or (isinstance(chosen, str) and chosen == "from_dtype"):
        return mask
    chosen, names = np.asarray(chosen), getattr(estimator, "feature_names_in_", np.empty(0, object))
    if chosen.dtype.kind == "b" and chosen.shape == mask.shape:
        return mask | chosen
    known = names if chosen.dtype.kind in "OU" else np.arange(n_features)
    if chosen.ndim != 1 or chosen.dtype.kind == "b" or not np.isin(chosen, known).all():
        raise ValueError(
            f"categorical_features must be positions below {n_features}, names of X's columns or a mask of "
            f"{n_features} booleans, but is {estimator.categorical_features!r}."
        )
    mask[np.flatnonzero(np.isin(known, chosen))] = True
    return mask


def to_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight")
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight must have the shape ({n_rows},), one for each row, but has {weight.shape}.")
    return weight


def tame_weights(weight: np.ndarray) -> np.ndarray:
    """Weights whose products neither overflow nor vanish. Scaling by a power of two changes no result."""
    if not np.isfinite(weight).all() or weight.min() < 0:
        raise ValueError(f"Sample and class weights must be finite and not negative, but one is {weight.min()}.")
    if not weight.any():
        raise ValueError("Every sample weight is zero: at least one must be positive.")
    exponent = np.frexp(weight.max())[1]
    return np.ldexp(weight, -exponent) if abs(exponent) > 10 else weight
