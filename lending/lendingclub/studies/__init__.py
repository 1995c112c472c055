"""The two studies, run again on the loaded data."""

from collections.abc import Iterator

from loanforest.lending import store
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.lendingclub.studies import marketplace, portfolios
from loanforest.lending.reporting import reports
from loanforest.lending.reporting.charts import Section

_ABOUT = [
    'The first is "Loan Approval and Quality Prediction in the Lending Club Marketplace", by Fu, Marcus and Zheng. '
    'Each of its experiments runs on our forest, on our forest growing scikit-learn\'s trees ("their trees"), and on '
    "scikit-learn's forest. A dash marks a run that was not made: it would be slow, the data has too few rows for it, "
    "or it is a majority vote, which scikit-learn cannot take.",
    'The second is "Optimal Lending Club Portfolios", by Lennon (2013).',
]


def reproduce() -> Iterator[Section]:
    """Each section as it is finished. An experiment that the data cannot support says so, and the others go on."""
    store.require_loans()
    yield Section(title="The studies", text=[reports.SYNTHETIC, *_ABOUT] if store.is_synthetic() else _ABOUT)
    yield from marketplace.sections()
    try:
        yield from portfolios.sections()
    except NotEnoughData as error:
        yield Section(title="Second study", text=[f"Skipped. {error}"])
