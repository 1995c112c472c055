"""What Lending Club's statuses mean beyond what its profile can say."""

# "Default" is over 120 days late. It counts as a default, but a later file can still show the loan as repaid.
PROVISIONAL = ("default",)
