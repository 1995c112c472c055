"""How Lending Club's files differ from what its profile can say, and what they prove about their own units."""

from collections.abc import Collection, Iterable
from datetime import date
from functools import cached_property, partial

import numpy as np
import polars as pl

from loanforest.lending.lendingclub import words
from loanforest.lending.lendingclub.layouts import LendingClubHeadings
from loanforest.lending.profile import Column, Profile, Type
from loanforest.lending.readers import units
from loanforest.lending.readers.convert import MIN_TO_DOUBT, NOTE, Converter, Typed
from loanforest.lending.readers.dates import MONTH_FIRST, parse_date
from loanforest.lending.readers.errors import BadValue, or_none, refuse_first
from loanforest.lending.readers.text import is_blank, plain
from loanforest.lending.readers.words import Lookup, Read

FIRST_VANTAGE_DAY = date(2013, 11, 5)
_VANTAGE = "rejections from 5 November 2013 give a VantageScore, not FICO, so the score counts as unknown"
_LOST_YEARS = "A spreadsheet may have replaced the years: use the original file."
_MAX_RATE = 40  # Its rates ran from 5% to 31%.
# In early files these are 0 where the count beside them says that it never happened.
PLACEHOLDERS = {"months_since_record": "public_records", "months_since_delinquency": "delinquencies_2y"}
_COMPANIONS = {
    **{months: [count] for months, count in PLACEHOLDERS.items()},
    "credit_score": ["applied"],
    "dti": ["income", "revolving_balance"],
    "in_policy": ["status"],
}


class LendingClubConverter(Converter):
    headings = LendingClubHeadings
    decimals = ((Type.MONEY, 2), (Type.PERCENT, 4), (Type.COUNT, 0))

    def companions(self, wanted: Collection[str]) -> Iterable[str]:
        return [*super().companions(wanted), *(other for name in wanted for other in _COMPANIONS.get(name, ()))]

    @classmethod
    def word_reader(cls, profile: Profile, column: Column, heading: str = "") -> Read | None:
        read = words.READERS.get(column.name)
        if column.name == "employment_years":  # The API counts months.
            read = partial(words.employment, in_months=heading.lower() == "emplength")
        elif column.name == "state" and "month" in profile.columns:  # BLS also lists a few cities and counties.
            read = words.state_or_none
        if read is None:
            return super().word_reader(profile, column)
        # Having no home is a real answer, and too rare to stand alone.
        homeless = "NONE" if column.name == "home_ownership" else None
        return lambda text: "other" if text == homeless else None if is_blank(text) else read(text)

    def date_orders(self, texts: pl.Series) -> set[str]:
        stamped = texts.str.contains(r"^\d\d-\d\d-\d{4} \d\d:\d\d:\d\d$").any()  # as in its listings
        return super().date_orders(texts) or ({MONTH_FIRST} if stamped else set())

    def numbers(self, column: Column, place: int, batch: pl.DataFrame) -> np.ndarray:
        """It never charged under 1%, so such a rate is a fraction, whatever the other rows have."""
        values, cells = super().numbers(column, place, batch), batch[str(place)]
        if column.role == "rate" and (small := (values > 0) & (values < 1)).any():
            small &= units.is_bare(cells)
            if (neither := small & (values > _MAX_RATE / 100)).any():
                refuse_first(cells, neither, "could be a percentage or a fraction. Write it with a percent sign.")
            return np.where(small, values * 100, values)
        if column.name == "revolving_utilization" and (small := (values > 0) & (values <= 1.5)).any():
            fractions, percents = self._units_of_rates(batch)
            if fractions.any() and percents.any() and (open_ := small & fractions & units.is_bare(cells)).any():
                refuse_first(cells, open_, "could be a fraction, as its rate is, unlike others. Write a percent sign.")
        return values

    def _units_of_rates(self, batch: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Which rows give their rate as a fraction, and which in percent."""
        if "rate" not in self.read:
            return np.zeros(len(batch), bool), np.zeros(len(batch), bool)
        place, column = self.read["rate"][-1], self.profile.columns["rate"]
        try:
            rates = super().numbers(column, place, batch)
        except BadValue as error:
            raise self.refusal(column, place, batch, error) from error
        small = (rates > 0) & (rates < 1)
        return small & units.is_bare(batch[str(place)]) if small.any() else small, rates >= 1

    def in_other_unit(self, column: Column, values: np.ndarray, batch: pl.DataFrame) -> bool | None:
        """A spreadsheet makes fractions of the columns that were published with a percent sign, and of no others."""
        if column.name == "revolving_utilization":
            fractions, percents = self._units_of_rates(batch)
            return bool(fractions.any() and not percents.any()) or None
        if column.name == "dti" and plain(self.layout.heading("dti")) == "debttoincomeratio":
            published = set(self.profile.rejections) <= self.layout.places.keys()
            return bool((published and np.count_nonzero(values > 0) >= MIN_TO_DOUBT) or (values == -0.01).any()) or None
        if column.name == "dti" and {"income", "revolving_balance"} <= self.read.keys():
            # Tiny ratios are true if they cover the cards' minimum payments, which a hundredth of them would not.
            income, owed = (self.column(name, batch).to_numpy() for name in ("income", "revolving_balance"))
            return False if np.mean((values * income / 1200 >= 0.005 * owed)[values > 0]) > 0.5 else None
        return None

    def convert(self, batch: pl.DataFrame) -> pl.DataFrame:
        if "year" in self.read:
            year, month = (pl.col(str(self.read[name][0])).cast(pl.String) for name in ("year", "month"))
            joined = pl.concat_str(year.str.extract(r"(\d+)"), month, separator="-")
            batch = batch.with_columns(pl.when(month.str.contains(r"\d{4}")).then(month).otherwise(joined))
        return super().convert(batch)

    def column(self, name: str, batch: pl.DataFrame) -> pl.Series:
        typed, place = super().column(name, batch), self.read[name][-1]
        cells = batch[str(place)]
        try:
            if name == "issued" and self.layout.heading(name).lower() == "issue_d":
                _refuse_years_as_days(cells, typed)
            if name == "employment_years" and not self.request and "year" not in self.layout.heading(name).lower():
                _refuse_months_as_years(cells, self.layout.heading(name))
        except BadValue as error:
            raise self.refusal(self.profile.columns[name], place, batch, error) from error
        return typed

    def completed(self, typed: Typed, batch: pl.DataFrame) -> Typed:
        typed.pop("year", None)
        if "status" in typed and "in_policy" not in typed:
            typed["in_policy"] = self._in_policy(batch[str(self.read["status"][0])])
        for months, count in PLACEHOLDERS.items():
            if months in typed and count in typed and typed[months].min() == 0:
                typed[months] = typed[months].set(((typed[months] == 0) & (typed[count] == 0)).fill_null(False), None)
        if {"issued", "earliest_credit"} <= typed.keys():
            late = typed["earliest_credit"] > typed["issued"]
            if late.sum() > 0.2 * len(late):
                place = self.read["earliest_credit"][-1]
                error = BadValue(batch[str(place)].filter(late)[0], f"is later than the loan. {_LOST_YEARS}")
                raise self.refusal(self.profile.columns["earliest_credit"], place, batch, error)
        return super().completed(typed, batch)

    @cached_property
    def _in_policy(self) -> Lookup:
        return Lookup(lambda status: None if is_blank(status) else words.in_policy(status), pl.Boolean())

    def for_scoring(self, frame: pl.DataFrame) -> pl.DataFrame:
        if {"applied", "credit_score"} <= self.read.keys() and plain(
            self.layout.heading("credit_score")
        ) == "riskscore":
            vantage = (pl.col("applied") >= FIRST_VANTAGE_DAY) & pl.col("credit_score").is_not_null()
            if frame.select(vantage.any()).item():
                score = pl.when(vantage).then(None).otherwise("credit_score").alias("credit_score")
                frame = frame.with_columns(score, pl.when(vantage).then(pl.lit(_VANTAGE)).alias(NOTE))
        return super().for_scoring(frame)


def _refuse_years_as_days(cells: pl.Series, issued: pl.Series) -> None:
    """Its files run from 2007 to 2020. A spreadsheet may take `Dec-11` for 11 December of this year."""
    first = issued.min()
    if isinstance(first, date) and first.year > 2020:
        texts = cells.drop_nulls().unique(maintain_order=True)
        if all(day and 7 <= day.day <= 20 for day in map(or_none(parse_date), map(str, texts))):
            raise BadValue(texts[0], f"looks like a month and year taken for a day and month. {_LOST_YEARS}")


def _refuse_months_as_years(cells: pl.Series, heading: str) -> None:
    """Its API's months come in steps of twelve, and its years stop at ten."""
    numbers = cells.head(1000).cast(pl.Float64, strict=False)
    if heading.lower() != "emplength" and (numbers > 10).any() and (numbers.fill_nan(None) % 12 == 0).all():
        reason = "could be months or years. Write the unit, as in '24 months', or head the column empLength for months."
        raise BadValue(cells.head(1000).filter(numbers > 10)[0], reason)
