"""One pass over whole files: an even sample of the rows, and the cells that a sample might miss.

A book is often in order of date, so its first rows lack the running loans, the newer grades and the one odd cell that
would stop `load`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

SAMPLE_ROWS = 20_000
MAX_DISTINCT = 1_000  # a column's texts are all kept up to here; beyond, only its extremes and those that are no number
MAX_ODD = 100  # in a batch. A column with more is no column of numbers
_NUMBER_OR_DATE = r"^[^\d<>]{0,4}\d[\d.,/:'\sT-]*[^\d+]{0,4}$"


@dataclass(frozen=True)
class Survey:
    """By heading. No series is named after its heading, as polars would take one such as `*` for a pattern."""

    sample: dict[str, pl.Series]  # text, in the file's order
    texts: dict[str, pl.Series]  # the distinct texts of the sample, and the extreme or odd ones of the other rows

    @property
    def rows(self) -> int:
        return len(next(iter(self.sample.values()), ()))

    def renamed(self, names: dict[str, str]) -> "Survey":
        sample, texts = ({names.get(name, name): each[name] for name in each} for each in (self.sample, self.texts))
        return Survey(sample, texts)


def _extremes(cells: pl.Series) -> pl.Series:
    """Of a column with many texts: its extremes, a fraction if it has one, and the texts that are no number or date."""
    numbers = cells.cast(pl.Float64, strict=False)
    places = (numbers.arg_min(), numbers.arg_max(), (numbers != numbers.floor()).arg_max())
    found = cells.gather([place or 0 for place in places])
    if numbers.null_count() == cells.null_count():
        return found
    others = cells.filter(numbers.is_null())
    return _distinct(found, others.filter(~others.str.contains(_NUMBER_OR_DATE)).head(MAX_ODD))


def _distinct(*parts: pl.Series) -> pl.Series:
    return pl.concat([part.alias("") for part in parts]).drop_nulls().unique()


def survey(batches: Iterable[pl.DataFrame]) -> Survey:
    rng = np.random.default_rng(0)
    kept: list[pl.DataFrame] = []
    draws, threshold = np.empty(0), 1.0  # the sample is the rows with the smallest random draws
    texts: dict[str, pl.Series] = {}
    few: list[bool] = []
    for batch in filter(len, batches):
        texts = texts or dict.fromkeys(batch.columns, pl.Series(dtype=pl.String))
        batch.columns = list(map(str, range(batch.width)))
        few = few or list(batch.head(4 * MAX_DISTINCT).select(pl.all().n_unique() <= MAX_DISTINCT).row(0))
        drawn = rng.random(len(batch))
        if len(draws) + (drawn <= threshold).sum() > SAMPLE_ROWS:
            threshold = np.partition(np.concatenate([draws, drawn]), SAMPLE_ROWS - 1)[SAMPLE_ROWS - 1]
            kept, draws = [pl.concat(kept).filter(draws <= threshold)] if kept else [], draws[draws <= threshold]
        kept.append(batch.filter(drawn <= threshold))
        draws = np.concatenate([draws, drawn[drawn <= threshold]])
        found = (
            cells.unique() if all_of_them else _extremes(cells) for cells, all_of_them in zip(batch, few, strict=True)
        )
        texts = {name: _distinct(texts[name], new) for name, new in zip(texts, found, strict=True)}
        few = [was and len(seen) <= MAX_DISTINCT for was, seen in zip(few, texts.values(), strict=True)]
    sample = dict(zip(texts, pl.concat(kept, rechunk=True) if kept else (), strict=True))
    return Survey(sample, {name: _distinct(texts[name], sample[name]).sort() for name in texts})


def joined(surveys: list[Survey]) -> tuple[Survey, np.ndarray]:
    """Several files as one, and for each row of the sample, which file it is from."""
    if len(surveys) == 1:
        return surveys[0], np.zeros(surveys[0].rows, dtype=int)
    origin = np.repeat(np.arange(len(surveys)), [each.rows for each in surveys])
    step = max(1, round(len(origin) / (2 * SAMPLE_ROWS)))
    sample, texts = {}, {}
    for name in dict.fromkeys(name for each in surveys for name in each.texts):
        parts = (each.sample.get(name, pl.Series(dtype=pl.String).clear(each.rows)) for each in surveys)
        sample[name] = pl.concat([part.alias("") for part in parts]).gather_every(step)
        texts[name] = _distinct(*(each.texts[name] for each in surveys if name in each.texts)).sort()
    return Survey(sample, texts), origin[::step]
