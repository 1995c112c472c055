import copy
import pickle
from pathlib import Path

import numpy as np
import pytest

import ml
from ml.predictor import Predictor
from tests.ml.samples import SEVERAL, TASKS, forest, output, sample


def values_in(state):
    for value in state.values() if isinstance(state, dict) else state:
        yield from values_in(value) if isinstance(value, dict | list) else [value]


@pytest.fixture(params=TASKS + SEVERAL)
def fitted(request):
    X, y = sample(request.param, 400)
    return forest(request.param, 3, categorical_features=np.array([3]), max_depth=np.int64(5)).fit(X, y), X


def test_a_state_is_plain_data_and_gives_the_same_answers(fitted):
    model, X = fitted
    state = model.to_state()
    for value in values_in(state):
        assert type(value) in (str, int, float, bool, type(None)) or (
            value.dtype != object and value.shape != (len(X),)
        )
    for rebuilt in (ml.from_state(state), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert (output(rebuilt, X) == output(model, X)).all()
        assert all(map(np.array_equal, rebuilt.contributions(X[:5]), model.contributions(X[:5])))
        assert (rebuilt.feature_importances_ == model.feature_importances_).all()


def test_depth_does_not_matter():
    X, y = np.eye(1500), np.arange(1500.0)
    model = pickle.loads(pickle.dumps(ml.DecisionTreeRegressor().fit(X, y)))
    assert model.get_depth() == 1499 and (model.predict(X) == y).all()


def damaged_copies(value, random):
    yield from (None, "text", -1, [])
    if isinstance(value, dict):
        for key in value:
            yield {other: item for other, item in value.items() if other != key}
            yield from (value | {key: damaged} for damaged in damaged_copies(value[key], random))
    elif isinstance(value, np.ndarray):
        yield from (value[:-1], value[::-1], np.append(value, value), value[None], value.astype(float) - 0.5)
        yield from (np.full(value.shape, 2**63 + 5, np.uint64), np.zeros_like(value), np.full(value.shape, np.nan))
        for _ in range(10 if value.size else 0):
            changed = value.copy()
            changed.reshape(-1).view(np.uint8)[random.integers(value.nbytes)] = random.choice([0, 1, 2, 3, 200, 255])
            yield changed
    elif isinstance(value, int):
        yield from (value + 1, value - 1, 10**9)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_damaged_state_is_refused_or_still_a_whole_model(fitted):
    model, X = fitted
    refused = 0
    for state in damaged_copies(model.to_state(), np.random.default_rng(0)):
        try:
            rebuilt = ml.from_state(state)
        except ValueError:
            refused += 1
        else:
            assert np.isfinite(output(rebuilt, X)).all() and len(rebuilt.predict(X)) == len(X)
            assert rebuilt.apply(X).max() < rebuilt.n_leaves_ and len(rebuilt.contributions(X[:2])) == 2
    assert refused > 150


@pytest.mark.parametrize("task", TASKS + SEVERAL)
def test_a_state_of_format_1_gives_the_answers_that_it_gave(task):
    """The file was written by release 0.1.0, from this folder's samples. It must never be made again."""
    saved = pickle.loads((Path(__file__).parent / "format_1.pickle").read_bytes())
    X, (state, answers, contributions) = saved["X"], saved[task]
    for model in (ml.from_state(state), ml.from_state(ml.from_state(state).to_state())):
        assert state["format"] == 1 and (output(model, X) == answers).all()
        assert all(map(np.allclose, model.contributions(X[:3]), contributions))
    if task == "numbers":
        assert (Predictor.from_state(state).predict(X) == answers).all()


def test_a_later_format_is_named():
    state = forest("numbers", 1).fit(*sample("numbers")).to_state()
    with pytest.raises(ValueError, match="format 3"):
        ml.from_state(state | {"format": 3})
