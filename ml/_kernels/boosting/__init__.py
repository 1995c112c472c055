"""Growing boosted trees. Nothing here is imported, or compiled, until a boosted model is fitted."""
