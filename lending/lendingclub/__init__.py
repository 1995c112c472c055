"""The built-in lender: its profile, quirks, download, synthetic files, studies and starter models."""
