"""Invented listings in Lending Club's style, so that the Invest page can be tried without a file."""

import io
from collections.abc import Collection
from datetime import date

import numpy as np
import polars as pl

from loanforest.lending import readers
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.lendingclub.synthetic import loans as invented

COUNT = 600


def example(month: date, columns: Collection[str]) -> pl.DataFrame:
    """Always the same for a month."""
    text = invented.loans(np.random.default_rng(0), COUNT, month, first_id=1001).write_csv()
    listings = readers.read_for_scoring(LENDING_CLUB, io.BytesIO(text.encode()), columns=columns)
    listings = listings.drop("status", "funded_amount", "installment", "in_policy", "zip", "listed", strict=False)
    return listings.select(column for column in listings if column.count())
