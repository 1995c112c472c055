"""Features, and the model parts that several tasks build on the estimators in `ml`."""
