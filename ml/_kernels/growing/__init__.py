"""Growing a forest's trees, depth first."""
