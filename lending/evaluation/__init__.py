"""Judging a model on months that it has not seen."""
