"""Seeded synthetic files in the layouts of Lending Club's full public files, with their traps.

They are for trying the product and measuring its speed. Every row is marked, and so is every report made from them.
"""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
from isal import igzip

from loanforest.lending import progress
from loanforest.lending.lendingclub.headers import LOAN_HEADER, REJECTION_HEADER
from loanforest.lending.lendingclub.synthetic import applicants
from loanforest.lending.lendingclub.synthetic import loans as invented

MONTHS = [date(year, month, 1) for year in range(2008, 2019) for month in range(1, 13)]
LOAN_FILE, REJECTION_FILE = "synthetic_loans.csv.gz", "synthetic_rejections.csv.gz"
_IDS_PER_SEED = 10**9  # Far above Lending Club's ids, and apart for each seed.
_LOANS_AT_ONCE, _REJECTIONS_AT_ONCE = 50_000, 500_000


def _shares(loans: int) -> np.ndarray:
    """Each month's share. A large sample grows as the real files do; a small one is spread so that no month is bare."""
    growth = 1 / (1 + np.exp(-(np.arange(len(MONTHS)) - 83) / 9))
    even = min(0.7, 15_000 / max(loans, 1))
    return even / len(MONTHS) + (1 - even) * growth / growth.sum()


def _pieces(total: int, shares: np.ndarray, largest: int) -> Iterator[tuple[date, list[int]]]:
    counts = np.diff(np.round(np.cumsum(shares) / shares.sum() * total).astype(int), prepend=0)
    for month, count in zip(MONTHS, counts.tolist(), strict=True):
        yield month, [min(largest, count - start) for start in range(0, count, largest)]


def _loan_text(total: int, shares: np.ndarray, seed: int) -> Iterator[tuple[str, int]]:
    rng = np.random.default_rng([seed, 0])
    next_id, funded = (seed + 1) * _IDS_PER_SEED, 0
    yield ",".join(LOAN_HEADER) + "\n", 0
    for month, sizes in _pieces(total, shares, _LOANS_AT_ONCE):
        for size in sizes:
            rows = invented.loans(rng, size, month, next_id)
            next_id, funded = next_id + size, funded + int(rows["funded_amnt"].sum())
            yield rows.write_csv(include_header=False), size
        if funded and month.month == 12:  # The public file is yearly and quarterly files joined, trailers and all.
            for code, amount in ((1, funded), (2, 0)):
                yield f"Total amount funded in policy code {code}: {amount}" + "," * (len(LOAN_HEADER) - 1) + "\n", 0
            funded = 0


def _rejection_text(total: int, shares: np.ndarray, seed: int) -> Iterator[tuple[str, int]]:
    rng = np.random.default_rng([seed, 1])
    yield ",".join(REJECTION_HEADER) + "\n", 0
    for month, sizes in _pieces(total, shares, _REJECTIONS_AT_ONCE):
        for size in sizes:
            yield applicants.rejections(rng, size, month).write_csv(include_header=False), size


def _write(path: Path, pieces: Iterator[tuple[str, int]], total: int) -> Path:
    unfinished = path.with_suffix(".partial")
    try:
        with (
            unfinished.open("wb") as file,
            igzip.IGzipFile(path.stem, "wb", fileobj=file, mtime=0) as packed,
            progress.bar(path.name, total) as bar,
        ):
            for text, rows in pieces:
                packed.write(text.encode())
                bar.update(rows)
        return unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def write_sample(folder: Path, loans: int, rejections: int, seed: int = 0) -> list[Path]:
    """Write the loans, then the rejections, and return their paths. A count of 0 leaves that file out."""
    folder.mkdir(parents=True, exist_ok=True)
    shares = _shares(loans)
    files = ((LOAN_FILE, _loan_text, loans), (REJECTION_FILE, _rejection_text, rejections))
    return [_write(folder / name, text(total, shares, seed), total) for name, text, total in files if total]
