"""From listings and a budget to picks, and what they can be expected to earn."""
