"""Random forests of classes, numbers and times to events."""

from ml.forest.classification import RandomForestClassifier
from ml.forest.regression import RandomForestRegressor
from ml.forest.survival import RandomSurvivalForest

__all__ = ["RandomForestClassifier", "RandomForestRegressor", "RandomSurvivalForest"]
