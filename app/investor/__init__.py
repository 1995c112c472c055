"""The investor's part: listings and a budget in, ranked loans and picks out."""
