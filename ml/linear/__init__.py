"""Linear models."""

from ml.linear.ordinal import OrdinalLogisticRegression

__all__ = ["OrdinalLogisticRegression"]
