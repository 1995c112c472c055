"""What loans pay: schedules, inferred histories and returns."""
