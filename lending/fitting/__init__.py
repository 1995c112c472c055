"""The parts from which the tasks build their models, on top of the estimators in `ml`."""
