"""The two studies, run again on the loaded data."""

from lending import reports, store
from lending.charts import Section
from lending.errors import NotEnoughData
from lending.studies import marketplace, portfolios


def reproduce() -> list[Section]:
    """An experiment that the data cannot support says so, and the others go on."""
    if not store.summary()["loans"]:
        raise NotEnoughData("No loans are loaded. Run `loanforest load FILE` first.")
    sections = [Section(title="The data", text=[reports.SYNTHETIC])] if store.is_synthetic() else []
    sections += marketplace.sections()
    try:
        return sections + portfolios.sections()
    except NotEnoughData as error:
        return [*sections, Section(title="Second study", text=[f"Skipped. {error}"])]
