"""A saved scorecard for other systems: its points table, or one SQL query."""
