"""How one file writes its numbers and dates: worked out from its first batch, then held to for the rest.

Where the cells prove nothing, the habit is left open, and a cell that depends on it is refused.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TypeVar

import polars as pl

from loanforest.lending.readers.dates import TIME_OF_DAY, Order, date_orders
from loanforest.lending.readers.layouts import Layout
from loanforest.lending.readers.numbers import decimal_marks
from loanforest.models.columns import COLUMNS, Type

T = TypeVar("T")
ENOUGH_TO_JUDGE = 5  # One DTI in 200 is below 1%, so five such values together are fractions.
_SAMPLE = 40


@dataclass
class Habits:
    marks: dict[str, str | None] = field(default_factory=dict)  # Each column's decimal mark.
    order: Order | None = None
    fractions: dict[str, bool] = field(default_factory=dict)  # Whether a column writes 10.65% as 0.1065.
    employment_in_months: bool = False
    declared: bool = False  # Laid down by an interface, so not to be doubted.


def _only(found: Collection[T]) -> T | None:
    return next(iter(found)) if len(found) == 1 else None


def _decimal_marks(batch: pl.DataFrame, usual: str | None) -> dict[str, str | None]:
    """A column's own cells decide, then the other columns', then what is usual for the format."""
    names = [name for name in batch.columns if name in COLUMNS and COLUMNS[name].is_number]
    marked = batch.select(
        pl.col(name).filter(pl.col(name).str.contains("[.,]")).head(50 * _SAMPLE).unique(maintain_order=True).implode()
        for name in names
    )
    proved = {name: decimal_marks(marked[name][0].head(_SAMPLE)) for name in names}
    everywhere = set().union(*proved.values())
    return {name: _only(proved[name] or everywhere or {usual}) for name in names}


def _date_order(batch: pl.DataFrame) -> Order | None:
    proved: set[Order] = set()
    stamped = False
    for name in batch.columns:
        if name in COLUMNS and COLUMNS[name].is_date:
            texts = batch[name].drop_nulls().unique()
            proved |= date_orders(texts.str.replace(TIME_OF_DAY, "").unique(), COLUMNS[name].type is Type.MONTH)
            stamped |= bool(texts.str.contains(r"^\d\d-\d\d-\d{4} \d\d:\d\d:\d\d$").any())
    # That time stamp is Lending Club's own, in listings.
    return Order.MONTH_FIRST if stamped and not proved else _only(proved)


def employment_in_months(layout: Layout, batch: pl.DataFrame | None) -> bool:
    """Lending Club's API counts months, under `empLength`, in steps of twelve."""
    if "employment_years" not in layout.positions:
        return False
    heading = layout.heading("employment_years").lower()
    if heading == "emplength" or "year" in heading or batch is None or "employment_years" not in batch:
        return heading == "emplength"
    numbers = batch["employment_years"].str.strip_chars().cast(pl.Float64, strict=False).fill_nan(None).drop_nulls()
    return bool((numbers > 10).any() and (numbers % 12 == 0).all())


def find_habits(layout: Layout, batch: pl.DataFrame, usual_mark: str | None) -> Habits:
    return Habits(_decimal_marks(batch, usual_mark), _date_order(batch), {}, employment_in_months(layout, batch))


def look_like_fractions(name: str, values: pl.Series) -> bool | None:
    """Whether these percentages, written without a sign, are fractions. None if they could be either."""
    positive = values.filter(values > 0)
    if positive.is_empty():
        return None
    small = positive <= 1.5 if name.endswith("utilization") else positive < 1
    if small.sum() <= 0.6 * len(positive):
        return False
    return True if name == "rate" or len(positive) >= ENOUGH_TO_JUDGE else None
