"""The estimators behave as scikit-learn's do, on the inputs that people have."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks
from sksurv import ensemble as survival_ensemble

import ml
from tests.ml.samples import TASKS, forest, output, sample

ESTIMATORS = [
    ml.DecisionTreeClassifier(),
    ml.DecisionTreeRegressor(),
    ml.RandomForestClassifier(10),
    ml.RandomForestRegressor(10),
]


def excused(estimator):
    """As scikit-learn's own forests are."""
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, "a bootstrap draws a repeated row more often") if estimator.bootstrap else {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=excused)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_grid_search_over_a_pipeline():
    X, y = sample("two classes")
    records = [{"x": float(row[0]), "kind": str(row[3])} for row in X]
    pipeline = make_pipeline(DictVectorizer(), forest("two classes"))
    search = GridSearchCV(pipeline, {"randomforestclassifier__min_samples_leaf": [5, 300]}, cv=2).fit(records, y)
    assert search.best_params_ == {"randomforestclassifier__min_samples_leaf": 5}


@pytest.mark.parametrize(
    "convert", [np.asfortranarray, np.float64, np.ndarray.tolist, sparse.csr_array, lambda X: X.repeat(2, 1)[:, ::2]]
)
def test_any_layout_gives_the_same_model(convert):
    X, y = sample("numbers")
    assert (forest("numbers").fit(convert(X), y).predict(convert(X)) == forest("numbers").fit(X, y).predict(X)).all()


FRAMES = {
    "pandas text": pd.DataFrame,
    "pandas category": lambda columns: pd.DataFrame(columns).astype({"purpose": "category"}),
    "pandas object": lambda columns: pd.DataFrame(columns).astype({"purpose": object}),
    "polars text": pl.DataFrame,
    "polars category": lambda columns: pl.DataFrame(columns).cast({"purpose": pl.Categorical}),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_columns_of_labels_are_categorical_and_matched_by_label(frame):
    purposes = ["car", "debt", "house", "wedding", None] * 20
    y = [purpose in ("debt", "wedding", None) for purpose in purposes]
    model = ml.DecisionTreeClassifier(max_depth=1).fit(frame({"amount": [1.0] * 100, "purpose": purposes}), y)
    assert model.describe_tree()["categories"] == ["car", "house"]
    later = frame({"amount": [1, None, 3, 4], "purpose": ["wedding", "house", "yacht", None]})
    for each in (model, ml.from_state(model.to_state())):
        assert each.predict(later).tolist() == [True, False, True, True]
    assert model.predict(later[3:]).tolist() == [True]


@pytest.mark.parametrize("labels", [[1, 2, 3], [0.5, 1, 2], list(pd.interval_range(0, 3))], ids=str)
def test_categories_need_not_be_text_nor_the_index_plain(labels):
    frame = pd.DataFrame({"kind": pd.Categorical([*labels, None] * 5)}, index=range(20, 0, -1))
    model = ml.from_state(ml.DecisionTreeClassifier().fit(frame, [0, 1, 2, 3] * 5).to_state())
    assert model.predict(frame[:4]).tolist() == [0, 1, 2, 3]
    assert model.predict(frame[:3]).tolist() == model.predict(pd.DataFrame({"kind": labels})).tolist() == [0, 1, 2]


TEXT = {
    "pandas object": lambda values: pd.DataFrame({"size": pd.Series(values, dtype=object)}),
    "pandas string": lambda values: pd.DataFrame({"size": pd.Series(values, dtype="string")}),
    "polars": lambda values: pl.DataFrame({"size": values}),
}


@pytest.mark.parametrize("frame", TEXT.values(), ids=TEXT)
def test_numbers_held_as_text_are_numbers_unless_declared_categorical(frame):
    X, y = sample("numbers", 600)
    X = X[:, 1:2]
    text = [None if np.isnan(value) else repr(value) for value in X[:, 0].tolist()]
    expected = forest("numbers").fit(X[:400], y[:400]).predict(X[400:])
    model = forest("numbers").fit(frame(text[:400]), y[:400])
    assert (model.predict(frame(text[400:])) == expected).all()
    assert (model.predict(pd.DataFrame({"size": X[400:, 0]})) == expected).all()
    with pytest.raises(ValueError, match="'size' must hold only numbers"):
        model.predict(frame(["large"]))
    with pytest.raises(ValueError, match=r"'size' holds numbers as text, but also 'n/a'.*categorical_features"):
        model.fit(frame(["n/a", *text[1:]]), y)
    codes = ml.DecisionTreeClassifier(categorical_features=["size"]).fit(frame(["01", "1", "2"]), [0, 1, 0])
    assert codes.get_n_leaves() == 2 and codes.predict(frame(["1", "01"])).tolist() == [1, 0]


def test_labels_cannot_be_given_as_bare_numbers():
    model = ml.DecisionTreeClassifier().fit(pl.DataFrame({"purpose": ["car", "debt"]}), [0, 1])
    with pytest.raises(ValueError, match="must be a data frame"), pytest.warns(UserWarning, match="feature names"):
        model.predict(np.zeros((1, 1)))


def test_categorical_features_by_position_name_or_mask():
    X, y = sample("numbers")
    frame = pd.DataFrame(X, columns=list("abcde"))
    choices = ([3], ["d"], [False, False, False, True, False], None)
    results = [forest("numbers", categorical_features=choice).fit(frame, y).predict(frame) for choice in choices]
    assert (results[0] == results[1]).all() and (results[0] == results[2]).all() and (results[0] != results[3]).any()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_estimators", 0),
        ("max_depth", 2.5),
        ("min_samples_split", 1),
        ("min_samples_leaf", -1),
        ("max_features", "auto"),
        ("max_samples", 0.0),
        ("min_impurity_decrease", np.nan),
        ("criterion", "poisson"),
        ("ccp_alpha", -1),
        ("warm_start", "yes"),
        ("monotonic_cst", {"amount": 1}),
        ("class_weight", [1, 2]),
        ("class_weight", [{0: 1}, {0: 2}]),
        ("voting", "soft"),
        ("n_jobs", 0),
        ("class_weight", "even"),
        ("categorical_features", [5]),
        ("categorical_features", ["purpose"]),
        ("categorical_features", [True]),
    ],
)
def test_an_error_names_the_parameter_and_the_value(name, value):
    with pytest.raises(ValueError, match=f"{name} must be") as error:
        ml.RandomForestClassifier(**{name: value}).fit(*sample("two classes"))
    assert repr(value) in str(error.value)


@pytest.mark.parametrize("task", TASKS)
def test_bad_input_is_refused_and_leaves_the_model_as_it_was(task):
    X, y = sample(task)
    model = forest(task).fit(X, y)
    before, infinite = output(model, X), np.where(X > 2, np.inf, X)
    for bad in (X[:, :4], X[0], X[:0], X[None], infinite, [["a"] * 5]):
        with pytest.raises(ValueError):
            output(model, bad)
    for arguments in [(infinite, y), (X[1:, :2], y), (X, y, -np.ones(len(X))), (X, y, np.ones(3))]:
        with pytest.raises(ValueError):
            model.fit(*arguments)
    assert (output(model, X) == before).all()


@pytest.mark.parametrize(
    "kind",
    [
        tree.DecisionTreeClassifier,
        tree.DecisionTreeRegressor,
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        survival_ensemble.RandomSurvivalForest,
    ],
)
def test_every_parameter_of_the_namesake_is_taken_with_its_default(kind):
    assert kind().get_params().items() <= getattr(ml, kind.__name__)().get_params().items()


WRAPPERS = {
    "calibration": lambda kinds: CalibratedClassifierCV(kinds.RandomForestClassifier(30, random_state=0), cv=2),
    "selection": lambda kinds: RFE(kinds.RandomForestClassifier(30, random_state=0), n_features_to_select=8, step=11),
    "stacking": lambda kinds: ensemble.StackingClassifier(
        [("forest", kinds.RandomForestClassifier(30, random_state=0))], cv=2
    ),
    "bagging": lambda kinds: ensemble.BaggingClassifier(kinds.DecisionTreeClassifier(), 30, random_state=0),
    "boosting": lambda kinds: ensemble.AdaBoostClassifier(kinds.DecisionTreeClassifier(max_depth=1), random_state=0),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_inside_scikit_learns_estimators_ours_score_as_its_own(wrap):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    theirs = SimpleNamespace(
        RandomForestClassifier=ensemble.RandomForestClassifier, DecisionTreeClassifier=tree.DecisionTreeClassifier
    )
    scores = [cross_val_score(wrap(kinds), X, y, cv=2, error_score="raise").mean() for kinds in (ml, theirs)]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


def test_forests_can_themselves_be_the_values_in_a_grid():
    forests = [forest("two classes", 1, max_depth=1, max_features=1), forest("two classes", 50)]
    search = GridSearchCV(make_pipeline(forests[0]), {"randomforestclassifier": forests}, cv=2)
    assert search.fit(*sample("two classes")).best_index_ == 1


@pytest.mark.parametrize("task", TASKS)
def test_a_sparse_matrix_gives_the_dense_model(task, monkeypatch):
    monkeypatch.setattr("ml._kernels.sparse.DENSE_AT_ONCE", 2000)
    (X, y), (later, _) = sample(task, 900), sample(task, seed=1)
    X[np.abs(X) < 0.5], later[:20, 3] = 0, 9
    dense, thin = (forest(task, categorical_features=[3]).fit(each, y) for each in (X, sparse.csc_matrix(X)))
    halves = sparse.csr_array(later / 2)
    repeated = sparse.csr_array((halves.data.repeat(2), halves.indices.repeat(2), 2 * halves.indptr), later.shape)
    assert (thin.apply(repeated) == dense.apply(later)).all() and repeated.nnz == 2 * halves.nnz


def test_a_frame_of_sparse_columns():
    y = np.arange(30) % 3
    frame = pd.get_dummies(y.astype(str), sparse=True)
    assert (ml.DecisionTreeClassifier().fit(frame, y).predict(frame) == y).all()


def test_unusable_columns_are_named():
    frame, y = pd.DataFrame({"size": [1.0, 2.0], "sold": pd.to_datetime(["2020-01-01", "2021-01-01"])}), [0, 1]
    with pytest.raises(ValueError, match="'sold' holds dates"):
        ml.DecisionTreeClassifier().fit(frame, y)
    with pytest.raises(ValueError, match="'sold' must hold only numbers"):
        ml.DecisionTreeClassifier().fit(frame.assign(sold=1), y).predict(frame.assign(sold="yes"))
    with pytest.raises(ValueError, match=r"1,000,000,000 features.*min_df"):
        ml.DecisionTreeClassifier().fit(sparse.csr_array((2, 10**9)), y)


def test_verbose_reports_on_standard_error(capsys):
    forest("numbers", 7).fit(*sample("numbers"))
    assert "7/7" not in capsys.readouterr().err
    forest("numbers", 7, verbose=1).fit(*sample("numbers"))
    assert "7/7" in capsys.readouterr().err
