import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sksurv.compare import compare_survival
from sksurv.ensemble import RandomSurvivalForest
from sksurv.metrics import concordance_index_censored
from sksurv.nonparametric import cumulative_incidence_competing_risks, kaplan_meier_estimator, nelson_aalen_estimator

import ml
from tests.ml import naive
from tests.ml.samples import forest, outcomes, sample


def one_cause(n_rows, seed=0, continuous=False):
    X, y = sample("survival", n_rows, seed)
    return X, outcomes(y["event"] == 1, y["time"] - continuous * np.random.default_rng(seed).random(n_rows))


def stump(X, y):
    return ml.RandomSurvivalForest(1, min_samples_leaf=len(X), bootstrap=False).fit(X, y)


@pytest.mark.parametrize("continuous", [False, True])
def test_a_leaf_holds_scikit_survivals_estimates(continuous):
    X, y = one_cause(200, continuous=continuous)
    model = stump(X, y)
    times, survival = kaplan_meier_estimator(y["event"], y["time"])
    assert (model.unique_times_ == times).all()
    assert model.predict_survival_function(X[:1], return_array=True)[0] == pytest.approx(survival)
    hazard = nelson_aalen_estimator(y["event"], y["time"])[1]
    assert model.predict_cumulative_hazard_function(X[:1], return_array=True)[0] == pytest.approx(hazard)
    curve = model.predict_survival_function(X[:1])[0]
    assert curve([-1, times[3], (times[3] + times[4]) / 2, 1e9]) == pytest.approx([1, *survival[[3, 3, -1]]])


def test_competing_risks_agree_with_scikit_survival():
    X, y = sample("survival")
    expected = cumulative_incidence_competing_risks(y["event"], y["time"])[1]
    assert stump(X, y).predict_cumulative_incidence(X[:1])[0] == pytest.approx(expected[1:])


@pytest.mark.parametrize("max_leaf_nodes", [None, 4])
def test_every_curve_follows_from_the_leaves_own_rows(max_leaf_nodes):
    X, y = sample("survival", 200)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(X))
    model = forest("survival", 25, min_samples_leaf=15, max_leaf_nodes=max_leaf_nodes).fit(X, y, weight)
    by_tree = np.empty((len(X), 25, 2, len(model.unique_times_)))
    for tree in range(25):
        drawn = weight * model.in_bag_counts(tree)
        for _, rows in naive.leaves_and_rows(model, tree, X):
            by_tree[rows, tree] = naive.aalen_johansen(y[rows], drawn[rows], model.unique_times_, 2)

    def check(actual, expected):
        np.testing.assert_allclose(actual, expected, atol=1e-12)

    check(model.predict_tree_incidence(X), by_tree)
    check(model.leaf_incidence()[model.apply(X)], by_tree)
    check(model.predict_cumulative_incidence(X), by_tree.mean(axis=1))
    check(model.predict(X), by_tree.mean(axis=1)[:, 0].sum(axis=1))
    check(model.oob_cumulative_incidence(X), by_tree.mean(axis=1, where=model.oob_mask()[:, :, None, None]))
    check(model.predict_band(X), np.quantile(1 - by_tree.sum(axis=2), [0.05, 0.95], axis=1))
    check(model.predict_band(X, 0.5, cause=2), np.quantile(by_tree[:, :, 1], [0.25, 0.75], axis=1))


def test_the_split_statistic_is_close_to_the_exact_log_rank():
    X, y = one_cause(400, continuous=True)
    for left in (X[:, 0] < -1, X[:, 0] < 0, X[:, 3] == 1):
        exact = compare_survival(y, left)[0]
        assert 0.85 * exact < naive.log_rank(y, np.ones(len(y)), left) <= exact


@pytest.mark.parametrize("continuous", [False, True])
def test_as_concordant_as_scikit_survival(continuous):
    (X, y), test = one_cause(500, continuous=continuous), one_cause(3000, 1, continuous)
    theirs = RandomSurvivalForest(60, min_samples_leaf=10, random_state=0).fit(X, y)
    assert forest("survival", 60, min_samples_leaf=10).fit(X, y).score(*test) > theirs.score(*test) - 0.005


def test_concordance_with_tied_times_and_risks():
    X, y = one_cause(300)
    expected = concordance_index_censored(y["event"], y["time"], X[:, 0].round())[0]
    assert ml.concordance_index(y["event"], y["time"], X[:, 0].round()) == pytest.approx(expected)
    assert np.isnan(ml.concordance_index([True, True], [1, 1], [0, 1]))


def test_grid_search():
    search = GridSearchCV(forest("survival"), {"min_samples_leaf": [10, 300]}, cv=2).fit(*sample("survival"))
    assert search.best_params_ == {"min_samples_leaf": 10}


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ones(3), "structured array"),
        (outcomes([1.5, 2, 3], [True, False, True]), "first field"),
        (outcomes([1, -1, 0], [1, 2, 3]), "first field"),
        (outcomes([1, 1, 0], [1, np.nan, 3]), "second field"),
        (outcomes([0, 0, 0], [1, 2, 3]), "censored"),
        (outcomes([1, 0], [1, 2]), "inconsistent"),
    ],
)
def test_bad_outcomes(y, message):
    with pytest.raises(ValueError, match=message):
        forest("survival").fit(np.eye(3), y)


@pytest.mark.parametrize("weights", [[1], [0, 0], [1, -1], [1, np.nan]])
def test_bad_cause_weights(weights):
    with pytest.raises(ValueError, match="cause_weights must be 2 numbers"):
        forest("survival", cause_weights=weights).fit(*sample("survival"))
