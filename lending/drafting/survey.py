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
_NUMBER_OR_DATE = r"^[^\d<>]{0,4}\d[\d.,/:'\sT-]*[^\d+]{0,4}$"


@dataclass(frozen=True)
class Survey:
    sample: pl.DataFrame  # text, in the file's order
    texts: dict[str, pl.Series]  # for each column, the distinct texts of the sample and the telling ones of the rest
    rows: int


def _telling(cells: pl.Expr, all_of_them: bool) -> pl.Expr:
    if all_of_them:
        return cells.unique().drop_nulls().implode()
    numbers = cells.cast(pl.Float64, strict=False)
    places = pl.concat([numbers.arg_min(), numbers.arg_max(), (numbers != numbers.floor()).arg_max()])
    others = cells.filter(numbers.is_null()).drop_nulls()
    odd = others.filter(~others.str.contains(_NUMBER_OR_DATE)).head(MAX_DISTINCT).unique()
    return pl.concat([cells.gather(places), odd]).drop_nulls().implode()


def survey(batches: Iterable[pl.DataFrame]) -> Survey:
    rng = np.random.default_rng(0)
    kept: list[pl.DataFrame] = []
    draws, threshold, rows = np.empty(0), 1.0, 0  # the sample is the rows with the smallest random draws
    texts: dict[str, pl.Series] = {}
    for batch in batches:
        rows += len(batch)
        drawn = rng.random(len(batch))
        kept.append(batch.filter(drawn <= threshold))
        draws = np.concatenate([draws, drawn[drawn <= threshold]])
        if len(draws) > SAMPLE_ROWS:
            threshold = np.partition(draws, SAMPLE_ROWS - 1)[SAMPLE_ROWS - 1]
            kept, draws = [pl.concat(kept).filter(draws <= threshold)], draws[draws <= threshold]
        seen = {name: texts.get(name, pl.Series(name, dtype=pl.String)) for name in batch.columns}
        found = batch.select(_telling(pl.nth(at), len(seen[name]) <= MAX_DISTINCT) for at, name in enumerate(seen))
        for new in found:
            texts[new.name] = pl.concat([seen[new.name], new[0]]).unique()
    sample = pl.concat(kept)
    texts = {name: pl.concat([texts[name], sample[name].drop_nulls()]).unique().sort() for name in sample.columns}
    return Survey(sample, texts, rows)


def joined(surveys: list[Survey]) -> tuple[Survey, np.ndarray]:
    """Several files as one, and for each row of the sample, which file it is from."""
    texts: dict[str, pl.Series] = {}
    for each in surveys:
        for name, found in each.texts.items():
            texts[name] = pl.concat([texts[name], found]).unique().sort() if name in texts else found
    step = max(1, round(sum(len(each.sample) for each in surveys) / (2 * SAMPLE_ROWS)))
    samples = [each.sample.gather_every(step) for each in surveys]
    origin = np.repeat(np.arange(len(surveys)), [len(sample) for sample in samples])
    return Survey(pl.concat(samples, how="diagonal"), texts, sum(each.rows for each in surveys)), origin
