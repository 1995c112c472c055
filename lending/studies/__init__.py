"""The two studies, run again on the loaded data."""
