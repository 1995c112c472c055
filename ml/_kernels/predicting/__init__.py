"""From rows' codes to the leaves that they reach."""
