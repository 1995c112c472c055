"""Results as plain data and words, for any interface to show."""
