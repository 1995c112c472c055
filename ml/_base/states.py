"""A fitted tree model as built-in types and NumPy arrays, and back."""

from typing import Any

import numpy as np

from ml._base.parameters import check_parameters
from ml._kernels.trees import pack, require
from ml.predictor import STATE_FORMAT, read_trees

PER_FEATURE = ("feature_names_in_", "feature_importances_")
OPTIONAL = (*PER_FEATURE, "oob_score_")


def write(model: Any) -> dict[str, Any]:
    parameters = model.get_params(deep=False)
    if "n_jobs" in parameters:  # the cores are the loading machine's affair
        parameters["n_jobs"] = None
    if callable(model.oob_score):
        parameters["oob_score"] = True
    if isinstance(model.random_state, np.random.RandomState):
        parameters["random_state"] = None
    names = [name for name in (*OPTIONAL, *model._saved) if hasattr(model, name)]
    return {
        "estimator": type(model).__name__,
        "format": STATE_FORMAT,
        "parameters": plain(parameters),
        "fitted": {name: without_objects(getattr(model, name)) for name in names},
        "categories": plain(model._categories),
        "edges": model._bins.edges.copy(),
        "categorical": model._bins.categorical.copy(),
        "trees": pack(model._trees.arrays),
    }


def read(kind: Any, state: dict[str, Any]) -> Any:
    try:
        bins, trees = read_trees(state)
        model, fitted = kind(**state["parameters"]), state["fitted"]
        check_parameters(model)
        model._bins, model._categories, model.n_features_in_ = bins, dict(state["categories"]), trees.n_features
        require(set(model._categories) <= set(np.flatnonzero(bins.categorical)), "labels belong to a numeric feature")
        for name in (*model._saved, *(name for name in OPTIONAL if name in fitted)):
            setattr(model, name, with_objects(fitted[name]))
            require(
                name not in PER_FEATURE or getattr(model, name).shape == (trees.n_features,), f"{name} is misshapen"
            )
        model._set_trees(trees)
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        raise ValueError(f"The model is damaged: {error!r}.") from error
    return model


def plain(value: Any) -> Any:
    """The same value in built-in types."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    return [plain(item) for item in value] if np.iterable(value) and not isinstance(value, str) else value


def without_objects(value: Any) -> Any:
    """An array of objects becomes a list. A list of arrays, such as the classes of several targets, stays one."""
    if isinstance(value, list):
        return [without_objects(item) for item in value]
    return value.copy() if isinstance(value, np.ndarray) and value.dtype != object else plain(value)


def with_objects(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    if value and isinstance(value[0], list | np.ndarray):
        return [with_objects(item) for item in value]
    return np.array(value, object)
