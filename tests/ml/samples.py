"""Small seeded tables, and one estimator of each kind to fit on them."""

import numpy as np

import ml

TASKS = ["two classes", "four classes", "numbers", "survival"]
SEVERAL = ["several classes", "several numbers"]


def outcomes(event, time):
    return np.rec.fromarrays([event, time], names="event,time").view(np.ndarray)


def features(n_rows, seed=0):
    """Continuous, continuous with gaps, few values, a category with gaps, and noise."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 5)).astype(np.float32)
    X[:, 2], X[:, 3] = random.integers(0, 6, n_rows), random.integers(0, 5, n_rows)
    X[random.random(n_rows) < 0.2, 1] = np.nan
    X[random.random(n_rows) < 0.1, 3] = np.nan
    return X


def target(task, X, seed=0):
    if task in SEVERAL:
        tasks = ["numbers"] * 3 if task == "several numbers" else ["two classes", "four classes"]
        return np.column_stack([target(each, X * (-1) ** k, seed + k) for k, each in enumerate(tasks)])
    random = np.random.default_rng(seed + 1000)
    signal = 1.5 * X[:, 0] + np.nan_to_num(X[:, 1], nan=-1) + (X[:, 3] % 2 == 1) + random.normal(0, 0.7, len(X))
    if task == "survival":
        times = np.ceil([random.exponential(scale, len(X)) for scale in (20, 8 * np.exp(-signal / 2), 15)])
        return outcomes(times.argmin(axis=0), times.min(axis=0))
    return {"two classes": (signal > 0) * 1, "four classes": np.digitize(signal, [-1, 0, 1.5]), "numbers": signal}[task]


def sample(task, n_rows=300, seed=0):
    X = features(n_rows, seed)
    return X, target(task, X, seed)


def forest(task, n_estimators=10, **parameters):
    kinds = {
        "numbers": ml.RandomForestRegressor,
        "several numbers": ml.RandomForestRegressor,
        "survival": ml.RandomSurvivalForest,
    }
    return kinds.get(task, ml.RandomForestClassifier)(n_estimators, **{"random_state": 0} | parameters)


def output(model, X):
    """The fullest prediction that the model makes, with several targets' classes side by side."""
    names = ("predict_cumulative_incidence", "predict_proba", "predict")
    result = next(getattr(model, name) for name in names if hasattr(model, name))(X)
    return np.hstack(result) if isinstance(result, list) else result
