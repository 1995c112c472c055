"""Single decision trees."""

from ml.tree.classification import DecisionTreeClassifier
from ml.tree.regression import DecisionTreeRegressor

__all__ = ["DecisionTreeClassifier", "DecisionTreeRegressor"]
