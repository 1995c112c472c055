"""Credit models from a lender's own loan book."""
