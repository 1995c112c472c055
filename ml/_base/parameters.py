"""Checks of the estimators' parameters, and the grower's `TreeParams` that follow from them."""

import inspect
import math
from collections.abc import Callable
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from ml._kernels.layout import ENTROPY, NUMBER, POISSON, SQUARES, TreeParams

Check = tuple[Callable[[Any], bool], str]

NO_LIMIT = 2**31 - 1
CRITERIA = {"entropy": ENTROPY, "log_loss": ENTROPY, "poisson": POISSON}  # the rest are sums of squares


def is_integer(value: Any, minimum: float) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= minimum


def is_between(value: Any, minimum: float, maximum: float) -> bool:
    return isinstance(value, Real) and minimum <= float(value) <= maximum


def is_fraction(value: Any) -> bool:
    return not isinstance(value, Integral) and is_between(value, 0, 1) and value > 0


def is_bool(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _named(value: Any, *names: str) -> bool:
    return isinstance(value, str) and value in names


def _dicts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _are_signs(values: Any) -> bool:
    return np.ndim(values) == 1 and set(values) <= {-1, 0, 1}


def one_of(*names: str) -> Check:
    return lambda value: _named(value, *names), " or ".join(map(repr, names))


CHECKS: dict[str, Check] = {
    "n_estimators": (lambda v: is_integer(v, 1), "an integer of at least 1"),
    "max_depth": (lambda v: v is None or is_integer(v, 1), "None or an integer of at least 1"),
    "max_leaf_nodes": (lambda v: v is None or is_integer(v, 2), "None or an integer of at least 2"),
    "min_samples_split": (
        lambda v: is_integer(v, 2) or is_fraction(v),
        "an integer of at least 2 or a fraction in (0, 1]",
    ),
    "min_samples_leaf": (
        lambda v: is_integer(v, 1) or is_fraction(v),
        "an integer of at least 1 or a fraction in (0, 1]",
    ),
    "min_events_leaf": (lambda v: is_integer(v, 0), "an integer of at least 0"),
    "min_weight_fraction_leaf": (lambda v: is_between(v, 0, 0.5), "a number in [0, 0.5]"),
    "min_impurity_decrease": (lambda v: is_between(v, 0, math.inf), "a number of at least 0"),
    "ccp_alpha": (lambda v: is_between(v, 0, math.inf), "a number of at least 0"),
    "max_features": (
        lambda v: v is None or _named(v, "sqrt", "log2") or is_integer(v, 1) or is_fraction(v),
        "'sqrt', 'log2', None, an integer of at least 1 or a fraction in (0, 1]",
    ),
    "max_samples": (
        lambda v: v is None or (is_between(v, 0, 2**63) and not is_bool(v) and v > 0),
        "None, an integer of at least 1 or a positive fraction of the rows",
    ),
    "bootstrap": (is_bool, "True or False"),
    "warm_start": (is_bool, "True or False"),
    "low_memory": (is_bool, "True or False"),
    "verbose": (lambda v: is_bool(v) or is_integer(v, 0), "True, False or an integer of at least 0"),
    "oob_score": (lambda v: is_bool(v) or callable(v), "True, False or a function of (y, predictions)"),
    "n_jobs": (lambda v: v is None or (is_integer(v, -math.inf) and v != 0), "None or an integer other than 0"),
    "class_weight": (
        lambda v: v is None or isinstance(v, dict) or _dicts(v) or _named(v, "balanced", "balanced_subsample"),
        "None, a dict, a list of dicts, 'balanced' or 'balanced_subsample'",
    ),
    "monotonic_cst": (
        lambda v: v is None or _are_signs(list(v.values()) if isinstance(v, dict) else v),
        "None, a list with 1, 0 or -1 for each feature, or a dict of those by name",
    ),
    "splitter": one_of("best", "random"),
    "voting": one_of("mean", "majority"),
    "tree_engine": one_of("own", "sklearn"),
}


@cache
def _parameter_names(estimator_class: Any) -> tuple[str, ...]:
    """`get_params` would inspect the class again for each of many small fits."""
    return tuple(inspect.signature(estimator_class).parameters)


def check_parameters(estimator: Any) -> None:
    checks = CHECKS | {"criterion": one_of(*estimator._criteria)}
    for name in _parameter_names(estimator.__class__):
        value = getattr(estimator, name)
        if name in checks and not checks[name][0](value):
            raise ValueError(f"{name} must be {checks[name][1]}, but is {value!r}.")
    if not estimator.bootstrap and (estimator.oob_score or estimator.max_samples is not None):
        raise ValueError("oob_score and max_samples need bootstrap=True: without it, every tree sees every row.")


def _count(value: Any, total: int, rounding: Callable[[float], int]) -> int:
    """A number as it is, or a fraction of `total`."""
    return min(int(value) if isinstance(value, Integral) else max(1, rounding(value * total)), NO_LIMIT)


def tree_params(estimator: Any, n_rows: int, n_features: int) -> TreeParams:
    """The parameters that all estimators share. Each then sets those of its own kind of target."""
    by_name = {None: n_features, "sqrt": math.isqrt(n_features), "log2": max(1, int(math.log2(n_features)))}
    max_features = by_name.get(estimator.max_features) or _count(estimator.max_features, n_features, math.floor)
    min_leaf = _count(estimator.min_samples_leaf, n_rows, math.ceil)
    return TreeParams(
        target=NUMBER,
        criterion=CRITERIA.get(estimator.criterion, SQUARES),
        n_outputs=1,
        max_features=min(max_features, n_features),
        max_depth=min(int(estimator.max_depth or NO_LIMIT), NO_LIMIT),
        max_leaves=min(int(estimator.max_leaf_nodes or NO_LIMIT), NO_LIMIT),
        min_split=max(2 * min_leaf, _count(estimator.min_samples_split, n_rows, math.ceil)),
        min_leaf=min_leaf,
        min_events=0,
        min_weight_fraction=float(estimator.min_weight_fraction_leaf),
        min_decrease=float(estimator.min_impurity_decrease),
        ccp_alpha=float(estimator.ccp_alpha),
        unit=1.0,
        n_draws=_count(estimator.max_samples or 1.0, n_rows, math.floor) if estimator.bootstrap else 0,
        balance=False,
        origin=0.0,
        scale=1.0,
        cause_weights=np.ones(1),
        monotonic=np.empty(0, np.int8),
    )
