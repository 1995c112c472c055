"""The two studies, run again on the loaded data."""

from collections.abc import Iterator

from lending import reports, store
from lending.charts import Section
from lending.errors import NotEnoughData
from lending.studies import marketplace, portfolios


def reproduce() -> Iterator[Section]:
    """Each section as it is finished. An experiment that the data cannot support says so, and the others go on."""
    store.require_loans()
    if store.is_synthetic():
        yield Section(title="The data", text=[reports.SYNTHETIC])
    yield from marketplace.sections()
    try:
        yield from portfolios.sections()
    except NotEnoughData as error:
        yield Section(title="Second study", text=[f"Skipped. {error}"])
