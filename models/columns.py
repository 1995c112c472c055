"""Every column, declared once: its name, its spellings in the files, its type and when it becomes known.

The readers, the tables and the features are all built from these declarations. Unknown is always null,
percentages are in percent (10.65), and a month is the date of its first day.
"""

from dataclasses import dataclass
from enum import Enum, IntEnum
from math import inf

import polars as pl


class Moment(IntEnum):
    """When a value becomes known. A task may use the columns up to its own moment."""

    APPLICATION = 1
    CREDIT_REPORT = 2
    LISTING = 3
    OUTCOME = 4
    BOOKKEEPING = 5  # Last, so that "known by" never includes it.


class Type(Enum):
    """What a column holds."""

    MONEY = "money"
    PERCENT = "percent"
    COUNT = "count"
    CATEGORY = "category"
    TEXT = "text"
    FLAG = "flag"
    MONTH = "month"
    DAY = "day"


_DTYPES: dict[Type, pl.DataType] = {
    Type.MONEY: pl.Float64(),
    Type.PERCENT: pl.Float64(),
    Type.COUNT: pl.Int32(),
    Type.CATEGORY: pl.String(),
    Type.TEXT: pl.String(),
    Type.FLAG: pl.Boolean(),
    Type.MONTH: pl.Date(),
    Type.DAY: pl.Date(),
}
_UNITS = {Type.MONEY: "dollars", Type.PERCENT: "percent"}


@dataclass(frozen=True)
class Column:
    """One column. Headers match its name or a spelling whatever their case, spaces and punctuation."""

    name: str
    label: str
    type: Type
    moment: Moment
    spellings: tuple[str, ...]
    unit: str
    limits: tuple[float, float]  # A number outside these is a mistake in the file.

    @property
    def dtype(self) -> pl.DataType:
        return _DTYPES[self.type]

    @property
    def is_number(self) -> bool:
        return self.type in (Type.MONEY, Type.PERCENT, Type.COUNT)

    @property
    def is_date(self) -> bool:
        return self.type in (Type.MONTH, Type.DAY)


COLUMNS: dict[str, Column] = {}


@dataclass(frozen=True)
class _Declare:
    moment: Moment

    def __call__(
        self, name: str, label: str, type: Type, *spellings: str, unit: str = "", limits: tuple[float, float] = (0, 1e9)
    ) -> None:
        COLUMNS[name] = Column(name, label, type, self.moment, spellings, unit or _UNITS.get(type, ""), limits)


_SIGNED = (-inf, inf)  # Refunds and corrections leave small negative totals in the real files.

_bookkeeping = _Declare(Moment.BOOKKEEPING)
_bookkeeping("id", "Loan id", Type.TEXT, "loan_id")
_bookkeeping("issued", "Month issued", Type.MONTH, "issue_d", "issue_date")
_bookkeeping("listed", "Month listed", Type.MONTH, "list_d")
_bookkeeping("applied", "Application date", Type.DAY, "Application Date")
_bookkeeping("zip", "ZIP code", Type.TEXT, "zip_code", "addrZip")
_bookkeeping("funded_amount", "Amount funded", Type.MONEY, "funded_amnt")
_bookkeeping("left_to_fund", "Left to fund", Type.MONEY)
_bookkeeping("in_policy", "Within the credit policy", Type.FLAG)
_bookkeeping("month", "Month", Type.MONTH, "date", "period")

_application = _Declare(Moment.APPLICATION)
_application("amount", "Loan amount", Type.MONEY, "loan_amnt", "loanAmount", "Amount Requested")
_application("term", "Term", Type.COUNT, "term_months", unit="months")
_application("employment_years", "Years in job", Type.COUNT, "emp_length", "Employment Length", unit="years")
_application("home_ownership", "Housing", Type.CATEGORY)
_application("income", "Annual income", Type.MONEY, "annual_inc", "annual_income")
_application("purpose", "Purpose", Type.CATEGORY)
_application("state", "State", Type.CATEGORY, "addr_state")
_application("joint", "Joint application", Type.FLAG, "application_type")
_application("dti", "Debt-to-income ratio", Type.PERCENT, "Debt-To-Income Ratio", limits=(0, inf))
_application("credit_score", "Credit score", Type.COUNT, "fico_range_low", "Risk_Score", "fico", limits=(1, 999))

_report = _Declare(Moment.CREDIT_REPORT)
_report("earliest_credit", "First credit line", Type.MONTH, "earliest_cr_line")
_report("delinquencies_2y", "Late payments in two years", Type.COUNT, "delinq_2yrs")
_report("inquiries_6m", "Credit inquiries in six months", Type.COUNT, "inq_last_6mths")
_report("months_since_delinquency", "Months since a late payment", Type.COUNT, "mths_since_last_delinq", unit="months")
_report("months_since_record", "Months since a public record", Type.COUNT, "mths_since_last_record", unit="months")
_report("open_accounts", "Open accounts", Type.COUNT, "open_acc")
_report("total_accounts", "Accounts ever opened", Type.COUNT, "total_acc")
_report("public_records", "Public records", Type.COUNT, "pub_rec")
_report("bankruptcies", "Bankruptcies", Type.COUNT, "pub_rec_bankruptcies")
_report("revolving_balance", "Revolving balance", Type.MONEY, "revol_bal")
_report("revolving_utilization", "Revolving credit in use", Type.PERCENT, "revol_util")
# Lending Club began to publish the rest in 2012.
_report("mortgage_accounts", "Mortgage accounts", Type.COUNT, "mort_acc")
_report("accounts_opened_24m", "Accounts opened in two years", Type.COUNT, "acc_open_past_24mths")
_report("accounts_opened_12m", "Accounts opened in a year", Type.COUNT, "num_tl_op_past_12m")
_report("active_revolving_accounts", "Active revolving accounts", Type.COUNT, "num_actv_rev_tl")
_report("months_since_inquiry", "Months since an inquiry", Type.COUNT, "mths_since_recent_inq", unit="months")
_report("months_since_new_account", "Months since a new account", Type.COUNT, "mo_sin_rcnt_tl", unit="months")
_report("card_utilization", "Card limits in use", Type.PERCENT, "bc_util")
_report("card_available", "Unused card credit", Type.MONEY, "bc_open_to_buy")
_report("card_limit", "Total card limit", Type.MONEY, "total_bc_limit")
_report("revolving_limit", "Total revolving limit", Type.MONEY, "total_rev_hi_lim")
_report("total_balance", "Balance of all accounts", Type.MONEY, "tot_cur_bal")
_report("total_limit", "Limit of all accounts", Type.MONEY, "tot_hi_cred_lim")

_listing = _Declare(Moment.LISTING)
_listing("verification", "Income verification", Type.CATEGORY, "verification_status", "is_inc_v")
_listing("sub_grade", "Sub-grade", Type.CATEGORY)
_listing("grade", "Grade", Type.CATEGORY)
_listing("rate", "Interest rate", Type.PERCENT, "int_rate", "interest_rate", limits=(1, 100))
_listing("installment", "Monthly payment", Type.MONEY, "instalment")

_outcome = _Declare(Moment.OUTCOME)
_outcome("status", "Status", Type.CATEGORY, "loan_status")
_outcome("total_payment", "Total received", Type.MONEY, "total_pymnt", limits=_SIGNED)
_outcome("principal_received", "Principal received", Type.MONEY, "total_rec_prncp", limits=_SIGNED)
_outcome("interest_received", "Interest received", Type.MONEY, "total_rec_int", limits=_SIGNED)
_outcome("late_fees", "Late fees received", Type.MONEY, "total_rec_late_fee", limits=_SIGNED)
_outcome("recoveries", "Recoveries", Type.MONEY, limits=_SIGNED)
_outcome("collection_fees", "Collection fees", Type.MONEY, "collection_recovery_fee", limits=_SIGNED)
_outcome("outstanding", "Principal outstanding", Type.MONEY, "out_prncp", limits=_SIGNED)
_outcome("last_payment", "Month of the last payment", Type.MONTH, "last_pymnt_d")
_outcome("last_payment_amount", "Last payment", Type.MONEY, "last_pymnt_amnt", limits=_SIGNED)
_outcome("snapshot", "Month that the loan's file describes", Type.MONTH)

# What each table stores. A loan's snapshot belongs to its file, and is joined on when loans are read.
_NOT_STORED_WITH_LOANS = {"listed", "applied", "left_to_fund", "month", "snapshot"}
LOAN_COLUMNS = tuple(name for name in COLUMNS if name not in _NOT_STORED_WITH_LOANS)
REJECTION_COLUMNS = ("applied", "amount", "credit_score", "dti", "employment_years", "zip", "state")
UNEMPLOYMENT_COLUMNS = ("month", "state", "rate")

GRADES = tuple("ABCDEFG")
SUB_GRADES = tuple(f"{grade}{step}" for grade in GRADES for step in range(1, 6))
TERMS = (36, 60)
STATUSES = ("current", "grace", "late", "default", "charged_off", "paid")
ENDED = ("charged_off", "paid")


def schema(names: tuple[str, ...] | list[str]) -> dict[str, pl.DataType]:
    """The polars types of these columns."""
    return {name: COLUMNS[name].dtype for name in names}
