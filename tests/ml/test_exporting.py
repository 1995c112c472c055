import numpy as np
import pandas as pd
import pytest
import shap
from sklearn import datasets, tree

import ml
from tests.ml.samples import SEVERAL, TASKS, features, forest, output, sample


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", TASKS[:3] + SEVERAL)
def test_scikit_learn_predicts_the_same_from_our_trees(task):
    X, y = sample(task)
    X, later = (pd.DataFrame(each, columns=list("abcde")) for each in (X, features(500, seed=1)))
    later.iloc[:50, 0] = np.nan
    model = forest(task, min_samples_leaf=3).fit(X, y)
    if "classes" in task:
        assert (model.to_sklearn().predict(later) == model.predict(later)).mean() > 0.995  # but for ties
        assert model.to_sklearn().feature_importances_ == pytest.approx(model.feature_importances_, abs=1e-5)
        model.set_params(voting="majority")
    for each in (model, model[0]):
        assert output(each.to_sklearn(), later) == pytest.approx(output(each, later))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_a_tree_prints_as_scikit_learns_own(criterion):
    X, y = datasets.load_iris(return_X_y=True)
    ours, theirs = (
        module.DecisionTreeClassifier(criterion=criterion, max_depth=2).fit(X[:, 3:], y) for module in (ml, tree)
    )
    assert tree.export_text(ours.to_sklearn(), show_weights=True) == tree.export_text(theirs, show_weights=True)
    assert tree.export_graphviz(ours.to_sklearn()) == tree.export_graphviz(theirs)


def test_shap_explains_the_copy_as_we_explain_the_forest():
    X, y = sample("four classes")
    model = forest("four classes").fit(X, y)
    theirs = shap.TreeExplainer(model.to_sklearn()).shap_values(X[:9])
    assert theirs == pytest.approx(model.contributions(X[:9]), abs=1e-6)


def test_what_only_the_copy_has_points_to_it():
    model = forest("numbers", categorical_features=[3]).fit(*sample("numbers"))
    for owner, name in [(model[0], "tree_"), (model, "decision_path")]:
        with pytest.raises(AttributeError, match="to_sklearn"):
            getattr(owner, name)
    with pytest.raises(ValueError, match="one-hot"):
        model.to_sklearn()
