"""What several files say of one month, merged into one row per loan, application or rate.

The result depends on the files alone, never on the order in which they were loaded.
"""

from collections import Counter
from dataclasses import dataclass

import polars as pl

from loanforest.models.columns import ENDED, STATUSES
from loanforest.models.datasets import LOANS, UNEMPLOYMENT, Dataset

_ENTITY = "_entity"  # Equal for the rows that describe the same thing.
# An id must be backed by one more fact: some exports number their rows in a column called id.
_ID_KEYS = (["id", "amount"], ["id", "income"])


@dataclass(frozen=True)
class Merged:
    rows: pl.DataFrame
    changes: Counter[str]  # What became of the newest file's rows: updated, unchanged or repeated.


def _pair(ours: pl.DataFrame, theirs: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Pair equal rows one to one, so that three identical rows in one file and two in another make three."""

    def numbered(frame: pl.DataFrame) -> pl.DataFrame:
        whole_dollars = [pl.col(key).round() if key == "income" else pl.col(key) for key in keys]
        frame = frame.select(_ENTITY, *whole_dollars).sort(*keys, _ENTITY).with_row_index("_row")
        first = pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()) for key in keys)
        return frame.with_columns(_nth=pl.col("_row") - pl.when(first).then("_row").otherwise(0).cum_max())

    pairs = numbered(ours).join(numbered(theirs), on=[*keys, "_nth"], nulls_equal=True)
    return pairs.select(_ENTITY, _same=f"{_ENTITY}_right")


def _match(dataset: Dataset, ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """Two files' rows are the same by id, or where either has none, by every identifying column that both fill."""
    shared = [name for name in dataset.identity if ours[name].count() and theirs[name].count()]
    anything, has_id, no_id = pl.lit(True), pl.col("id").is_not_null(), pl.col("id").is_null()
    passes = [(shared, anything, anything)]
    if dataset is LOANS:
        passes = [(keys, has_id, has_id) for keys in _ID_KEYS] + [(shared, no_id, anything), (shared, has_id, no_id)]
    found = [pl.DataFrame(schema={_ENTITY: pl.UInt32, "_same": pl.UInt32})]
    for keys, we_qualify, they_qualify in passes:
        left, right = ours.filter(we_qualify), theirs.filter(they_qualify)
        if len(left) and len(right):
            found.append(pairs := _pair(left, right, keys))
            ours = ours.join(pairs, on=_ENTITY, how="anti")
            theirs = theirs.join(pairs, left_on=_ENTITY, right_on="_same", how="anti")
    return pl.concat(found)


def _identify(dataset: Dataset, rows: pl.DataFrame) -> pl.DataFrame:
    """Number the things that the rows describe."""
    # Files with ids go first, so that a file without them cannot tie two different ids together.
    files = sorted(
        rows.sort(dataset.columns).partition_by("_file"),
        key=lambda file: ("id" in file and not file["id"].count(), file["_file"][0]),
    )
    done: list[pl.DataFrame] = []
    for file in files:
        file_start = sum(map(len, done))  # A row that is paired takes a number from before this.
        file = file.with_row_index(_ENTITY, file_start)
        if dataset is LOANS:
            repeat = pl.col(_ENTITY).min().over(_ID_KEYS[0])
            file = file.with_columns(pl.when(pl.col("id").is_not_null()).then(repeat).otherwise(_ENTITY))
        elif dataset is UNEMPLOYMENT:
            file = file.with_columns(pl.col(_ENTITY).min().over(dataset.identity))
        for earlier in done:
            ours = file.filter(pl.col(_ENTITY) >= file_start).unique(_ENTITY, keep="first")
            theirs = earlier.join(file, on=_ENTITY, how="anti").unique(_ENTITY, keep="first")
            pairs = _match(dataset, ours, theirs)
            file = file.join(pairs, on=_ENTITY, how="left", maintain_order="left")
            file = file.with_columns(pl.coalesce("_same", _ENTITY).alias(_ENTITY)).drop("_same")
        done.append(file)
    return pl.concat(done)


def _oldest_first(dataset: Dataset, rows: pl.DataFrame) -> pl.DataFrame:
    """A loan's own progress outranks its file's date, which is only inferred: a loan that has ended stays ended."""
    order = [pl.col("_snapshot")]
    if dataset is LOANS:
        status = pl.col("status")
        stage = status.replace_strict(STATUSES, range(len(STATUSES)), default=None)
        order = [status.is_in(ENDED), *order, pl.col("last_payment"), pl.col("total_payment"), stage]
    return rows.sort(*order, "_file", maintain_order=True)


def _latest(dataset: Dataset, rows: pl.DataFrame) -> pl.DataFrame:
    """For each thing and each column, the latest value that is known."""
    return rows.group_by(_ENTITY).agg(pl.col("source_id", *dataset.columns).last(ignore_nulls=True))


def merge(dataset: Dataset, rows: pl.DataFrame, sources: pl.DataFrame, newest: int | None) -> Merged:
    """`rows` are originals with their `source_id`. `newest` is the file whose effect is counted."""
    files = sources.select(source_id="id", _snapshot="snapshot", _file=pl.col("digest").rank("ordinal"))
    rows = _oldest_first(dataset, _identify(dataset, rows.join(files, on="source_id")))
    merged = _latest(dataset, rows)

    is_new = pl.col("source_id").eq_missing(newest)
    new = rows.filter(is_new).select(_ENTITY)
    before = _latest(dataset, rows.filter(~is_new).join(new, on=_ENTITY, how="semi"))
    same = pl.all_horizontal(pl.col(name).eq_missing(pl.col(f"{name}_right")) for name in dataset.columns)
    unchanged = len(before.join(merged, on=_ENTITY).filter(same))
    changes = Counter(updated=len(before) - unchanged, unchanged=unchanged, repeated=len(new) - new.n_unique())
    return Merged(merged.sort(_ENTITY).drop(_ENTITY), changes)
