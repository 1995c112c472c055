"""Whole trees and forests beside scikit-learn's."""

import numpy as np
import pytest
from sklearn import ensemble, tree
from sklearn.metrics import roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

import ml
from tests.ml.samples import SEVERAL, TASKS, features, forest, output, sample, target

LIMITS = [
    {"max_depth": 4},
    {"min_samples_leaf": 12},
    {"min_samples_leaf": 0.03},
    {"min_samples_split": 80},
    {"min_weight_fraction_leaf": 0.03},
    {"min_impurity_decrease": 0.004},
    {"max_leaf_nodes": 13},
    {"ccp_alpha": 0.003},
    {"ccp_alpha": 0.004, "max_leaf_nodes": 11},
]
CASES = [
    (task, criterion)
    for task in TASKS[:3] + SEVERAL
    for criterion in (["squared_error", "poisson"] if "numbers" in task else ["gini", "entropy"])
]
CASES += [("numbers", "absolute_error")]


def partition(leaves):
    return {tuple(np.flatnonzero(leaves == leaf)) for leaf in set(leaves)}


def twins(task, criterion, **parameters):
    """Our tree, scikit-learn's, and data on which binning loses nothing and no two splits tie."""
    X, y = sample(task, 1200)
    weight = np.random.default_rng(0).integers(512, 2048, len(X)) / 1024  # with exact sums
    name = "DecisionTreeRegressor" if "numbers" in task else "DecisionTreeClassifier"
    parameters = {"criterion": criterion, "min_samples_leaf": 8, "random_state": 0} | parameters
    data = (X.round(1), np.exp(y / 3) if criterion == "poisson" else y, weight)
    return getattr(ml, name)(**parameters), getattr(tree, name)(**parameters), data


@pytest.mark.parametrize("limit", LIMITS, ids=str)
@pytest.mark.parametrize(("task", "criterion"), CASES)
def test_trees_equal_scikit_learns_where_binning_loses_nothing(task, criterion, limit):
    ours, theirs, (X, y, weight) = twins(task, criterion, **limit)
    ours, theirs = ours.fit(X, y, weight), theirs.fit(X, y, weight)
    assert partition(ours.apply(X)) == partition(theirs.apply(X))
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert output(ours, X) == pytest.approx(output(theirs, X))
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=0.005)


def test_a_threshold_lies_halfway_across_a_gap():
    X, y = [[0, 0], [0, 4], [1, 1], [1, 2], [1, 3]], [0, 1, 10, 10, 10]
    assert ml.DecisionTreeRegressor().fit(X, y).predict([[0, 1], [0, 3]]).tolist() == [0, 1]


@pytest.mark.parametrize("task", TASKS[:3])
@pytest.mark.parametrize("options", [{}, {"max_leaf_nodes": 6}, {"min_impurity_decrease": 0.01}], ids=str)
def test_scikit_learns_trees_in_our_forest_give_the_same_model(task, options):
    X, y = sample(task, 600)
    X = X.round(1)  # else its trees would cut inside the bins of wide nodes too
    weight = np.random.default_rng(0).uniform(0.5, 2, len(X))
    options = options | {"max_features": None, "max_depth": 3, "min_samples_leaf": 20}
    if task != "numbers":
        options["class_weight"] = "balanced_subsample"
    ours, theirs = (forest(task, 5, tree_engine=engine, **options).fit(X, y, weight) for engine in ("own", "sklearn"))
    assert output(ours, X) == pytest.approx(output(theirs, X))
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_)


def test_forests_are_as_accurate_as_scikit_learns():
    (X, y), (X_test, y_test) = sample("two classes", 2000), sample("two classes", 4000, seed=1)
    ours, theirs = (
        roc_auc_score(y_test, output(module.RandomForestClassifier(random_state=0).fit(X, y), X_test)[:, 1])
        for module in (ml, ensemble)
    )
    assert ours > theirs - 0.002


@pytest.mark.parametrize("task", TASKS)
def test_a_seed_gives_one_forest_on_any_number_of_threads(task):
    X, y = sample(task, 1500)
    results = [output(forest(task, 37, n_jobs=n_jobs).fit(X, y), X) for n_jobs in (1, 2, 5)]
    assert (results[0] == results[1]).all() and (results[0] == results[2]).all()
    assert (results[0] != output(forest(task, 37, random_state=1).fit(X, y), X)).any()


@pytest.mark.parametrize("task", TASKS)
def test_rows_of_no_weight_are_as_if_absent(task):
    X, y = sample(task)
    kept = np.arange(len(X)) % 3 > 0
    assert (forest(task).fit(X, y, kept).apply(X) == forest(task).fit(X[kept], y[kept]).apply(X)).all()


@pytest.mark.parametrize("factor", [2.0**-400, 2.0**400])
def test_the_scale_of_targets_and_weights_does_not_matter(factor):
    X, y = sample("numbers")
    expected = forest("numbers").fit(X, y).predict(X)
    assert (forest("numbers").fit(X, y * factor, np.full(len(X), factor)).predict(X) == expected * factor).all()


def test_a_large_offset_costs_no_precision():
    X = features(300)
    y = target("numbers", X).round(0)
    assert (forest("numbers").fit(X, y + 1e12).apply(X) == forest("numbers").fit(X, y).apply(X)).all()


def test_class_weights_are_sample_weights():
    X, y = sample("four classes")
    for class_weight, weights in [
        ({0: 3, 2: 0.5}, np.array([3, 1, 0.5, 1])),
        ("balanced", len(y) / 4 / np.bincount(y)),
    ]:
        weighted = forest("four classes", class_weight=class_weight).fit(X, y)
        assert output(weighted, X) == pytest.approx(output(forest("four classes").fit(X, y, weights[y]), X))
    assert forest("four classes", class_weight="balanced_subsample").fit(X, y).expected_value_ == pytest.approx(
        [0.25] * 4
    )


@pytest.mark.parametrize(("max_samples", "draws"), [(None, 3000), (0.1, 300), (1.5, 4500), (4000, 4000)])
def test_the_bootstrap_draws_evenly_with_replacement(max_samples, draws):
    model = forest("numbers", 20, max_samples=max_samples, max_depth=1).fit(*sample("numbers", 3000))
    counts = np.array([model.in_bag_counts(tree) for tree in range(20)])
    assert (counts.sum(axis=1) == draws).all()
    assert (counts == 0).mean() == pytest.approx(np.exp(-draws / 3000), abs=0.01)
    assert counts[:, :1500].mean() == pytest.approx(counts[:, 1500:].mean(), rel=0.1)


@pytest.mark.parametrize("task", TASKS)
def test_the_leaves_of_a_pruned_tree_hold_all_their_rows(task):
    X, y = sample(task)
    model = forest(task, 1, max_leaf_nodes=9, bootstrap=False, categorical_features=[2, 3]).fit(X, y)
    leaves = model.apply(X)[:, 0]
    assert model.n_leaves_ == 9 and np.bincount(leaves).tolist() == model.to_state()["trees"]["weight"].tolist()
    if task == "numbers":
        assert model.predict(X) == pytest.approx((np.bincount(leaves, y) / np.bincount(leaves))[leaves])


@pytest.mark.parametrize(("task", "criterion"), CASES)
def test_the_pruning_path_is_scikit_learns_and_each_alpha_gives_a_smaller_tree(task, criterion):
    ours, theirs, data = twins(task, criterion, max_depth=4)
    path, expected = ours.cost_complexity_pruning_path(*data), theirs.cost_complexity_pruning_path(*data)
    assert path.ccp_alphas == pytest.approx(expected.ccp_alphas, rel=1e-4)
    assert path.impurities == pytest.approx(expected.impurities, rel=1e-4)
    sizes = [ours.set_params(ccp_alpha=alpha).fit(*data).get_n_leaves() for alpha in path.ccp_alphas]
    assert (np.diff(sizes) < 0).all() and sizes[-1] == 1


@pytest.mark.parametrize(("task", "criterion"), [case for case in CASES if case[0] in SEVERAL and case[1] != "poisson"])
def test_several_targets_split_categories_and_rare_indicators(task, criterion):
    place = np.arange(900) % 30
    y = np.column_stack([place == 4, place % 3, place == 17]) * 1
    for X, categorical in [(place[:, None], [0]), (place[:, None] == np.arange(30), None)]:
        model = forest(task, 3, criterion=criterion, categorical_features=categorical, max_features=None).fit(X, y)
        assert (model.predict(X) == y).all()
        assert not categorical or model.n_leaves_ == 3 * 5


@pytest.mark.parametrize("class_weight", ["balanced", [{0: 1, 1: 3}, {0: 2, 1: 1, 2: 1, 3: 0.5}]], ids=str)
def test_class_weights_of_several_targets_multiply(class_weight):
    X, y = sample("several classes")
    weighted = forest("several classes", class_weight=class_weight, max_depth=2).fit(X, y)
    by_hand = forest("several classes", max_depth=2).fit(X, y, compute_sample_weight(class_weight, y))
    assert output(weighted, X) == pytest.approx(output(by_hand, X))


def test_poisson_never_predicts_zero():
    X, y = sample("numbers")
    counts = np.maximum(y, 0).round()
    assert forest("numbers", criterion="poisson").fit(X, counts)[0].predict(X).min() > 0
    with pytest.raises(ValueError, match="never negative"):
        forest("numbers", criterion="poisson").fit(X, y)


def test_a_random_splitter_draws_its_thresholds():
    X, y = sample("numbers")
    stumps = [ml.DecisionTreeRegressor(splitter="random", max_depth=1, random_state=k) for k in range(5)]
    assert len({stump.fit(X[:, :1], y).describe_tree()["threshold"] for stump in stumps}) == 5


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("numbers", {"criterion": "absolute_error", "categorical_features": [3]}, "absolute_error.*one-hot"),
        ("several numbers", {"monotonic_cst": [1] * 5}, "monotonic_cst takes one column"),
        ("several classes", {"class_weight": "balanced_subsample"}, "'balanced' or a list of 2 dicts"),
        ("survival", {"min_weight_fraction_leaf": 0.1}, "give min_samples_leaf a fraction"),
    ],
)
def test_what_is_not_supported_names_a_way_round(task, options, message):
    with pytest.raises(ValueError, match=message):
        forest(task, **options).fit(*sample(task))
