"""Boosting's parameters: what each means, the values that it may take, and the constraints as arrays."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from ml._base.inputs import monotonic_signs
from ml._base.parameters import CHECKS as TREE_CHECKS
from ml._base.parameters import NO_LIMIT, Check, is_between, is_bool, is_fraction, is_integer, one_of

_AS_FOR_TREES = ("max_depth", "max_leaf_nodes", "monotonic_cst", "n_jobs", "verbose", "warm_start")
MAX_ORDERS = {"no_interactions": 1, "pairwise": 2}

DESCRIPTIONS = {
    "loss": "What is minimised: {criteria}.",
    "quantile": 'The quantile to estimate, between 0 and 1, if `loss` is "quantile".',
    "learning_rate": "The factor by which each tree's values are shrunk.",
    "max_iter": "The most iterations. Each adds a tree, or with more than two classes a tree for each.",
    "max_leaf_nodes": "The most leaves in a tree. The leaf that gains most is split first. None sets no limit.",
    "min_samples_leaf": "The fewest rows in a leaf. Rows of no weight do not count.",
    "l2_regularization": "Added to a leaf's Hessian, which shrinks the values of small leaves.",
    "max_features": "The fraction of the features that each node tries.",
    "subsample": "The chance that a row is used in an iteration.",
    "max_bins": "The most bins for a feature's values, from 2 to 255. Missing values have one more.",
    "monotonic_cst": "1, -1 or 0 for each feature, or a dict of those by name or position: the prediction, or the "
    "chance of the second of two classes, may only rise with it, only fall, or do either. A missing value is not "
    "ordered against the others.",
    "interaction_cst": '"no_interactions", "pairwise", or groups of features by position or name. The features on one '
    "path of a tree all come from one group. Those that are not listed form a group together.",
    "warm_start": "Whether `fit` adds trees to those already grown, up to `max_iter`.",
    "early_stopping": 'Whether to stop once the score stalls. "auto" does with over 10,000 rows, or given `X_val`.',
    "scoring": 'The score for early stopping: "loss", which is fastest; the name of a scorer; a function of '
    "(estimator, X, y); or None for the estimator's `score`.",
    "validation_fraction": "The fraction or number of rows held out for early stopping, unless `X_val` is given. "
    "None scores the training rows.",
    "n_iter_no_change": "Stop when this many iterations have failed to beat the one before them.",
    "tol": "The amount by which they must beat it.",
    "class_weight": 'A dict from class to weight, or "balanced".',
}

CHECKS: dict[str, Check] = {
    **{name: TREE_CHECKS[name] for name in _AS_FOR_TREES},
    "quantile": (lambda v: v is None or (is_fraction(v) and v < 1), "None or a number between 0 and 1"),
    "learning_rate": (lambda v: is_between(v, 0, math.inf) and 0 < v < math.inf, "a positive number"),
    "max_iter": (lambda v: is_integer(v, 1), "an integer of at least 1"),
    "min_samples_leaf": (lambda v: is_integer(v, 1), "an integer of at least 1"),
    "l2_regularization": (lambda v: is_between(v, 0, math.inf) and v < math.inf, "a number of at least 0"),
    "max_features": (is_fraction, "a float in (0, 1]"),
    "subsample": (lambda v: is_between(v, 0, 1) and v > 0, "a number in (0, 1]"),
    "max_bins": (lambda v: is_integer(v, 2) and v <= 255, "an integer from 2 to 255"),
    "early_stopping": (lambda v: is_bool(v) or one_of("auto")[0](v), "True, False or 'auto'"),
    "scoring": (lambda v: v is None or isinstance(v, str) or callable(v), "None, 'loss', a scorer or its name"),
    "validation_fraction": (
        lambda v: v is None or is_integer(v, 1) or (is_fraction(v) and v < 1),
        "None, an integer of at least 1 or a fraction in (0, 1)",
    ),
    "n_iter_no_change": (lambda v: is_integer(v, 1), "an integer of at least 1"),
    "tol": (lambda v: is_between(v, 0, math.inf), "a number of at least 0"),
    "class_weight": (
        lambda v: v is None or isinstance(v, dict) or one_of("balanced")[0](v),
        "None, a dict or 'balanced'",
    ),
}


def check_parameters(estimator: Any) -> None:
    checks = CHECKS | {"loss": one_of(*estimator._criteria)}
    for name, value in estimator.get_params(deep=False).items():
        if name in checks and not checks[name][0](value):
            raise ValueError(f"{name} must be {checks[name][1]}, but is {value!r}.")
    if estimator.loss == "quantile" and estimator.quantile is None:
        raise ValueError("loss='quantile' needs quantile to be a number between 0 and 1, but it is None.")


def _positions(estimator: Any, parameter: str, features: Any) -> list[int]:
    n_features = estimator.n_features_in_
    names = {name: position for position, name in enumerate(getattr(estimator, "feature_names_in_", ()))}
    positions = [names.get(feature) if isinstance(feature, str) else feature for feature in features]
    for feature, position in zip(features, positions, strict=True):
        if not (is_integer(position, 0) and position < n_features):
            known = f"positions below {n_features}" + (" or names of X's columns" if names else ", as X has no names")
            raise ValueError(f"{parameter} must give features as {known}, but has {feature!r}.")
    return positions  # type: ignore[return-value]


def monotonic_directions(estimator: Any, categorical: np.ndarray) -> np.ndarray:
    """As the forests read `monotonic_cst`, except that a dict may also give features by position."""
    signs = estimator.monotonic_cst
    if isinstance(signs, dict):
        by_position = dict(zip(_positions(estimator, "monotonic_cst", signs), signs.values(), strict=True))
        signs = [by_position.get(position, 0) for position in range(len(categorical))]
    names = getattr(estimator, "feature_names_in_", ())
    directions = monotonic_signs(SimpleNamespace(monotonic_cst=signs, feature_names_in_=names), categorical)
    if directions.any() and estimator.n_trees_per_iteration_ > 1:
        raise ValueError("monotonic_cst needs a regression or two classes: more classes have no order.")
    return directions


def interaction_limits(estimator: Any) -> tuple[np.ndarray, int]:
    """The groups, as rows of a mask that has none if there are none, and the most features on one path."""
    given, no_groups = estimator.interaction_cst, np.zeros((0, estimator.n_features_in_), bool)
    if given is None or (isinstance(given, str) and given in MAX_ORDERS):
        return no_groups, MAX_ORDERS.get(given or "", NO_LIMIT)
    if not isinstance(given, list | tuple) or not all(np.iterable(g) and not isinstance(g, str) for g in given):
        raise ValueError(
            f"interaction_cst must be None, 'no_interactions', 'pairwise' or a list of groups of features, but is "
            f"{given!r}."
        )
    groups = np.zeros((len(given) + 1, estimator.n_features_in_), bool)
    for mask, group in zip(groups, given, strict=False):
        mask[_positions(estimator, "interaction_cst", list(group))] = True
    groups[-1] = ~groups.any(axis=0)
    return groups, NO_LIMIT
