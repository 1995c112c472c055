"""A saved model on later files: drift, discrimination and calibration, and the record of those evaluations."""
