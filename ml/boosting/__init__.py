"""Histogram gradient boosting. Names are imported when first used, so that `Ensemble` needs no scikit-learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ml.boosting.classification import HistGradientBoostingClassifier
    from ml.boosting.ensemble import Ensemble
    from ml.boosting.merging import merge
    from ml.boosting.regression import HistGradientBoostingRegressor

__all__ = ["Ensemble", "HistGradientBoostingClassifier", "HistGradientBoostingRegressor", "merge"]

_MODULES = {
    "Ensemble": "ensemble",
    "HistGradientBoostingClassifier": "classification",
    "HistGradientBoostingRegressor": "regression",
    "merge": "merging",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
