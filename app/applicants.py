"""What a borrower may enter. The form and the API share these limits, and so refuse the same things."""

import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator

from loanforest.app.fields import InvalidFields, Number, check
from loanforest.lending.borrower.schemas import Applicant
from loanforest.lending.readers.numbers import typed_number
from loanforest.models.columns import TERMS

MOST_DTI = 10_000
LIKELY_MONTHLY = 12_000  # a yearly income below this is more often a month's, typed by mistake

# For those who do not know their score: a typical score for each description.
GUESSES = {
    "excellent": (780, "Excellent", "Many years of credit, never late, little owed on cards"),
    "very_good": (740, "Very good", "Several years of credit, never late"),
    "good": (700, "Good", "Rarely late, or a good part of your card limits in use"),
    "fair": (650, "Fair", "A few late payments, or cards near their limits"),
    "poor": (570, "Poor", "Recent missed payments, collections or a bankruptcy"),
}


def _known_term(months: float) -> int:
    if months not in TERMS:
        raise ValueError("Choose 36 or 60 months.")
    return int(months)


# These bound what can be true. Whether the model has seen the like is for the model to say.
Amount = Annotated[float, Number(1, 10_000_000, "money")]
Income = Annotated[float, Number(1, 100_000_000, "money")]
Score = Annotated[float, Number(300, 850)]
Dti = Annotated[float, Number(0, MOST_DTI, "percent")]
Term = Annotated[float, Number(min(TERMS), max(TERMS)), AfterValidator(_known_term)]

_IF_BLANK = {
    "amount": "Enter the amount that you would like to borrow.",
    "income": "Enter your yearly income.",
    "debt": "Enter your monthly debt payments, or 0 if you have none.",
    "credit_score": "Enter your score, or choose a description below.",
}


_PERIOD = re.compile(r"(?:/ ?|\b(?:a|per) )?(?:(?P<year>yr|year|yearly|annually)|mo|month|monthly)\.?$")


def _every(months: int) -> BeforeValidator:
    """Dollars in that many months, from an entry that may name a period of its own: "4,000 a month", "48k/yr"."""

    def read(entry: str) -> float:
        text = entry.strip().lower()
        if text in ("no", "none", "nothing", "zero"):
            return 0
        if period := _PERIOD.search(text):
            return typed_number(text[: period.start()], "money", "USD") * months / (12 if period["year"] else 1)
        return typed_number(text, "money", "USD")

    return BeforeValidator(read)


class Form(BaseModel):
    amount: Amount
    term: Term = 36
    income: Annotated[Income, _every(12)]
    debt: Annotated[float, Number(0, 10_000_000, "money"), _every(1)]
    credit_score: Score

    @property
    def dti(self) -> float:
        return 1200 * self.debt / self.income


class FormWithRatio(Form):
    """For those who know their debt-to-income ratio, and enter "18%" as their payments."""

    debt: Dti

    @property
    def dti(self) -> float:
        return self.debt


def guess(entries: Mapping[str, str]) -> int | None:
    """The score that stands in for a description, when no score was typed."""
    if entries.get("credit_score", "").strip() or entries.get("guess") not in GUESSES:
        return None
    return GUESSES[entries["guess"]][0]


def from_form(entries: Mapping[str, str]) -> Applicant:
    """Raises InvalidFields."""
    kind = FormWithRatio if "%" in entries.get("debt", "") else Form
    form = check(kind, {**entries, "credit_score": guess(entries) or entries.get("credit_score")}, _IF_BLANK)
    if form.dti > MOST_DTI:
        raise InvalidFields({"income": "That is very little beside your debt payments. Enter a whole year's income."})
    return Applicant(form.amount, form.credit_score, form.dti, form.income, int(form.term))
