"""The built-in lender: its profile, quirks, download, synthetic files, studies and starter models."""

from loanforest.lending.profile import built_in_profile

LENDING_CLUB = built_in_profile()
