"""A fitted boosted estimator as built-in types and NumPy arrays, and back."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ml._base.states import plain, with_objects, without_objects
from ml._kernels.trees import require
from ml.boosting.ensemble import Ensemble
from ml.boosting.parameters import check_parameters

FITTED = ("do_early_stopping_", "train_score_", "validation_score_", "_directions", "_gains", "_loss", "_seed")


def write(model: Any) -> dict[str, Any]:
    parameters = model.get_params(deep=False) | {"n_jobs": None}  # the cores are the loading machine's affair
    if callable(model.scoring):
        parameters["scoring"] = "loss"
    if isinstance(model.random_state, np.random.RandomState):
        parameters["random_state"] = None
    names = [name for name in (*FITTED, *model._saved, "feature_names_in_") if hasattr(model, name)]
    return {
        "estimator": type(model).__name__,
        "parameters": plain(parameters),
        "fitted": {name.lstrip("_"): without_objects(getattr(model, name)) for name in names},
        "categories": plain(model._categories),
        "ensemble": model._ensemble.to_state(),
    }


def read(kind: Any, state: dict[str, Any]) -> Any:
    try:
        model, fitted, ensemble = kind(**state["parameters"]), state["fitted"], Ensemble.from_state(state["ensemble"])
        check_parameters(model)
        for name in (*FITTED, *kind._saved, *{"feature_names_in_"} & set(fitted)):
            setattr(model, name, with_objects(fitted[name.lstrip("_")]))
        model._ensemble, model._categories = ensemble, dict(state["categories"])
        model.n_features_in_, model.n_trees_per_iteration_ = ensemble.n_features_in_, len(ensemble.trees)
        n_classes, categorical = len(fitted.get("classes_", ())), ensemble.bins.categorical
        require(len(ensemble.trees) == (n_classes if n_classes > 2 else 1), "the trees do not match the classes")
        require(n_classes or not is_classifier(model), "there are no classes")
        require(model._loss in kind._criteria, "the loss is unknown")
        require(set(model._categories) <= set(np.flatnonzero(categorical)), "labels belong to a numeric feature")
        per_feature = (categorical, model._directions, model._gains, getattr(model, "feature_names_in_", categorical))
        require({each.shape for each in per_feature} == {(model.n_features_in_,)}, "the features do not match")
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        raise ValueError(f"The model is damaged: {error!r}.") from error
    return model
