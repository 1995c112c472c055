"""Trees, forests, boosting and ordinal regression with scikit-learn's interface: arrays in, arrays out.

Names are imported when first used, so that `import ml` itself loads neither numba nor scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ml.boosting import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from ml.forest import RandomForestClassifier, RandomForestRegressor, RandomSurvivalForest
    from ml.linear.ordinal import OrdinalLogisticRegression
    from ml.metrics import concordance_index
    from ml.tree import DecisionTreeClassifier, DecisionTreeRegressor

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "OrdinalLogisticRegression",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RandomSurvivalForest",
    "concordance_index",
    "from_state",
]

_ESTIMATORS = {
    "DecisionTreeClassifier": "tree",
    "DecisionTreeRegressor": "tree",
    "HistGradientBoostingClassifier": "boosting.classification",
    "HistGradientBoostingRegressor": "boosting.regression",
    "OrdinalLogisticRegression": "linear.ordinal",
    "RandomForestClassifier": "forest",
    "RandomForestRegressor": "forest",
    "RandomSurvivalForest": "forest",
}
_MODULES = _ESTIMATORS | {"concordance_index": "metrics"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def from_state(state: dict[str, Any]) -> Any:
    """Rebuild the fitted estimator whose `to_state()` gave `state`. Raises ValueError if it is damaged."""
    name = state.get("estimator") if isinstance(state, dict) else None
    if not isinstance(name, str) or name not in _ESTIMATORS:
        raise ValueError(f"The model is damaged: it names no known estimator, but {name!r}.")
    return __getattr__(name).from_state(state)
