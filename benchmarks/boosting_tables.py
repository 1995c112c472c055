"""The tables that boosting is measured on: the forests', five other lenders' books, and one that is long and wide."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks import tables
from benchmarks.tables import Data, Table

BOOKS = tables.REAL_DATA / "books"

# The positions of the categorical columns, which every library is told of. They come first.
CATEGORICAL = {"HMDA": [0, 1, 2], "Prosper": [0, 1, 2, 3], "SBA": [0, 1, 2, 3]}


def _read(name: str) -> pl.DataFrame:
    return pl.read_csv(BOOKS / f"{name}.csv.gz", infer_schema_length=None, null_values=["", "NA"])


def _data(book: pl.DataFrame, target: pl.Expr, categories: list[str], numbers: list[str]) -> Data:
    """Every fifth row is held out. Missing values stay missing."""
    codes = [pl.col(name).rank("dense") - 1 for name in categories]
    X = book.select(*codes, pl.col(numbers).cast(pl.Float32, strict=False)).to_numpy(order="c").astype(np.float32)
    y, test = book.select(target).to_series().to_numpy().astype(int), np.arange(len(book)) % 5 == 4
    return Data(X[~test], X[test], y[~test], y[test])


def heloc() -> Data:
    book = _read("heloc")
    return _data(book, pl.col("RiskPerformance") == "Bad", [], book.columns[1:])


def taiwan() -> Data:
    book = _read("taiwan_cards_2005")
    return _data(book, pl.col(book.columns[-1]), [], ["LIMIT_BAL", "EDUCATION", *book.columns[6:-1]])


def hmda() -> Data:
    categories = ["debt_to_income_ratio", "loan_purpose", "occupancy_type"]
    numbers = ["loan_amount", "income", "loan_to_value_ratio", "property_value"]
    return _data(_read("hmda_texas_2022"), pl.col("approved"), categories, numbers)


def prosper() -> Data:
    """The loans that have ended, with what their credit reports said."""
    book = _read("prosper_2005_2014").filter(pl.col("LoanStatus").is_in(["Completed", "Chargedoff", "Defaulted"]))
    report = book.columns[book.columns.index("CurrentCreditLines") : book.columns.index("IncomeRange")]
    numbers = ["BorrowerRate", "Term", "LoanOriginalAmount", "StatedMonthlyIncome", "CreditScoreRangeLower", *report]
    categories = ["BorrowerState", "Occupation", "EmploymentStatus", "IncomeRange"]
    return _data(book, pl.col("LoanStatus") != "Completed", categories, numbers)


def sba() -> Data:
    numbers = ["ApprovalFY", "NoEmp", "NewExist", "CreateJob", "RetainedJob", "UrbanRural", "GrAppv", "Portion"]
    categories = ["BankState", "NAICS", "RevLineCr", "LowDoc"]
    return _data(_read("sba_california"), pl.col("MIS_Status") == "CHGOFF", categories, numbers)


def available() -> list[Table]:
    books = {"HELOC": heloc, "Taiwan": taiwan, "HMDA": hmda, "Prosper": prosper, "SBA": sba} if BOOKS.exists() else {}
    large = Table("large, 2 classes", True, partial(tables.classes, 200_000, 50, 2))
    return [*(Table(name, True, make) for name, make in books.items()), *tables.available(), large]
