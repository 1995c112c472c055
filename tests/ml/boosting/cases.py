"""A table on which binning loses nothing, and a target for each loss."""

import numpy as np

import ml

CATEGORY = 3
LOSSES = ["squared_error", "poisson", "gamma", "absolute_error", "quantile", "binary", "multiclass"]


def features(n_rows, seed=0, missing=True):
    """Three of many values, a category, then indicators and counts, which get bundled."""
    random = np.random.default_rng(seed)
    X = random.integers(0, [40, 200, 25, 9, 2, 3, 2, 2, 2, 12], (n_rows, 10)).astype(np.float32)
    X[:, 6:9] = random.integers(0, 9, (n_rows, 1)) == np.arange(3)
    for column in (1, CATEGORY, 5) * missing:
        X[random.random(n_rows) < 0.15, column] = np.nan
    return X


def target(loss, X, seed=0):
    Z = np.nan_to_num(X, nan=-1)
    signal = np.sin(Z[:, 0] / 5) + Z[:, 1] * Z[:, 2] / 3000 + Z[:, 3] % 3 / 2 - Z[:, 5] / 3 + Z[:, 7] + Z[:, 4] / 2
    y = signal + np.random.default_rng(seed + 1).normal(0, 0.7, len(X))
    by_loss = {"binary": y > 1.2, "multiclass": np.digitize(y, [0.5, 1.2, 2]), "poisson": np.exp(y / 2)}
    return by_loss.get("poisson" if loss == "gamma" else loss, y)


def sample(loss, n_rows=1500, seed=0):
    X = features(n_rows, seed)
    return X, target(loss, X, seed)


def booster(loss, library=ml, **parameters):
    parameters = {"max_iter": 8, "max_leaf_nodes": 8, "random_state": 0} | parameters
    if loss in ("binary", "multiclass"):
        return library.HistGradientBoostingClassifier(**parameters)
    return library.HistGradientBoostingRegressor(loss, quantile=0.8 if loss == "quantile" else None, **parameters)


def raw(model, X):
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    return np.log(model.predict(X)) if model.loss in ("poisson", "gamma") else model.predict(X)
