"""Small files in Lending Club's layouts, written by the standard library and not by the code under test."""

import csv
import io

from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.profile import Profile
from loanforest.lending.readers import read_for_scoring

LOAN = {
    "id": "70001",
    "loan_amnt": "12000",
    "funded_amnt": "12000",
    "term": " 36 months",
    "int_rate": " 10.65%",
    "sub_grade": "B2",
    "emp_length": "10+ years",
    "home_ownership": "RENT",
    "annual_inc": "54000.5",
    "verification_status": "Source Verified",
    "issue_d": "Dec-2011",
    "loan_status": "Fully Paid",
    "desc": "",
    "purpose": "credit_card",
    "zip_code": "060xx",
    "addr_state": "CT",
    "dti": "17.25",
    "earliest_cr_line": "Jan-1985",
    "fico_range_low": "735",
    "revol_util": "83.7%",
    "total_pymnt": "14071.68",
    "last_pymnt_d": "Dec-2014",
}
REJECTION = {
    "Amount Requested": "9000.00",
    "Application Date": "2011-03-14",
    "Loan Title": "",
    "Risk_Score": "617",
    "Debt-To-Income Ratio": "21.5%",
    "Zip Code": "481xx",
    "State": "MI",
    "Employment Length": "< 1 year",
}


def loan(number=0, **changes):
    """Loans with different numbers differ in id and income."""
    return LOAN | {"id": str(70001 + number), "annual_inc": str(54000.5 + 100 * number)} | changes


def rejection(amount=9000, **changes):
    return REJECTION | {"Amount Requested": str(amount)} | changes


def without(rows, *names):
    return [{name: value for name, value in row.items() if name not in names} for row in rows]


def text(rows, **dialect):
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(rows[0]), **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue()


def lender(columns, **keys):
    """Another lender's profile, from the keys of its columns."""
    return Profile.model_validate({"currency": "EUR", "columns": columns, **keys})


def read(content, profile=LENDING_CLUB, **options):
    """The frame of a file's bytes, its text, or its rows."""
    content = text(content) if isinstance(content, list) else content
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return read_for_scoring(profile, file, "f.csv", **options)


def read_cells(cells, column, **keys):
    """What a column `x` with these cells is read as, beside one that says nothing of it."""
    profile = lender({"n": {"type": "count"}, "x": column}, **keys)
    return read([{"n": number, "x": cell} for number, cell in enumerate(cells)], profile)["x"].to_list()
