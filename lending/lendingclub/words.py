"""Lending Club's words, which changed over the years, each brought to one spelling. A function reads one cell."""

import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from loanforest.lending.readers.errors import BadValue
from loanforest.lending.readers.text import folded, plain

T = TypeVar("T")

_STATE_NAMES = """AL Alabama, AK Alaska, AZ Arizona, AR Arkansas, CA California, CO Colorado, CT Connecticut,
DE Delaware, DC District of Columbia, FL Florida, GA Georgia, HI Hawaii, ID Idaho, IL Illinois, IN Indiana, IA Iowa,
KS Kansas, KY Kentucky, LA Louisiana, ME Maine, MD Maryland, MA Massachusetts, MI Michigan, MN Minnesota,
MS Mississippi, MO Missouri, MT Montana, NE Nebraska, NV Nevada, NH New Hampshire, NJ New Jersey, NM New Mexico,
NY New York, NC North Carolina, ND North Dakota, OH Ohio, OK Oklahoma, OR Oregon, PA Pennsylvania, RI Rhode Island,
SC South Carolina, SD South Dakota, TN Tennessee, TX Texas, UT Utah, VT Vermont, VA Virginia, WA Washington,
WV West Virginia, WI Wisconsin, WY Wyoming"""
STATES = {plain(entry.strip()[2:]): entry.strip()[:2] for entry in _STATE_NAMES.split(",")}

_OUTSIDE_POLICY = "doesnotmeetthe"
_STATUSES = {
    **dict.fromkeys(("current", "issued"), "current"),
    **dict.fromkeys(("grace", "ingraceperiod", "late1630days"), "grace"),
    **dict.fromkeys(("late", "late31120days"), "late"),
    **dict.fromkeys(("default", "defaulted"), "default"),
    **dict.fromkeys(("paid", "fullypaid"), "paid"),
    "chargedoff": "charged_off",
}
# Early files also list loans that were never issued. They have no issue date either.
_NOT_ISSUED = {"inreview", "infunding", "issuing", "notyetissued", "expired", "removed", "withdrawnbyapplicant"}

# Listings give the label that the borrower chose, loan files its code.
_PURPOSES = {
    "business": "small_business",
    "car_financing": "car",
    "credit_card_refinancing": "credit_card",
    "green_loan": "renewable_energy",
    "home_buying": "house",
    "learning_and_training": "educational",
    "medical_expenses": "medical",
    "moving_and_relocation": "moving",
    "wedding_expenses": "wedding",
}
_YES_NO = {
    **dict.fromkeys(("true", "yes", "y", "1", "10"), True),
    **dict.fromkeys(("false", "no", "n", "0", "00"), False),
}
_VERIFICATIONS = {
    **{word: "verified" if yes else "not_verified" for word, yes in _YES_NO.items()},
    **dict.fromkeys(("verified", "verifiedincome"), "verified"),
    **dict.fromkeys(("sourceverified", "verifiedincomesource"), "source_verified"),
    "notverified": "not_verified",
}
_JOINT = {**_YES_NO, "joint": True, "jointapp": True, "individual": False, "directpay": False}


def _one_of(meanings: Mapping[str, T], expected: str) -> Callable[[str], T]:
    def read(text: str) -> T:
        if plain(text) not in meanings:
            raise BadValue(text, f"is not {expected}. Correct it or leave the cell empty.")
        return meanings[plain(text)]

    return read


def snake_case(text: str) -> str | None:
    return "_".join(re.findall(r"[^\W_]+", folded(text))) or None


def purpose(text: str) -> str | None:
    code = snake_case(text)
    return code and _PURPOSES.get(code, code)


def status(text: str) -> str | None:
    word = plain(text).rpartition("status")[2]
    if word not in _STATUSES and word not in _NOT_ISSUED:
        raise BadValue(text, "is not a loan status such as Current, Fully Paid or Charged Off. Correct it.")
    return _STATUSES.get(word)


def in_policy(status: str) -> bool:
    return not plain(status).startswith(_OUTSIDE_POLICY)


def state_or_none(text: str) -> str | None:
    word = plain(text)
    return word.upper() if re.fullmatch(r"[a-z]{2}", word) else STATES.get(word)


def state(text: str) -> str:
    if code := state_or_none(text):
        return code
    raise BadValue(text, "is not a US state. Use its name or its two letters.")


def zip_code(text: str) -> str | None:
    """The first three digits, as Lending Club publishes them. A spreadsheet drops leading zeros."""
    digits = re.match(r"[0-9]+", text.strip())
    return f"{digits[0].zfill(3 if len(digits[0]) <= 3 else 5)[:3]}xx" if digits else None


def employment(text: str, in_months: bool) -> int:
    """Whole years, from 0 to 10 or more. `in_months` is the unit of a bare number."""
    pattern = r"(<|less than|under)?\s*([0-9]{1,3})(?:[.,][0-9]*)?\s*\+?\s*(years?|yrs?|months?)?\s*\+?"
    found = re.fullmatch(pattern, folded(text))
    if not found:
        raise BadValue(text, "is not a length of employment such as '3 years' or '< 1 year'. Correct it.")
    number = max(int(found[2]) - bool(found[1]), 0)
    return min(number // 12 if (found[3].startswith("m") if found[3] else in_months) else number, 10)


READERS: dict[str, Callable[[str], object]] = {
    "home_ownership": snake_case,
    "joint": _one_of(_JOINT, "Individual or Joint"),
    "purpose": purpose,
    "state": state,
    "status": status,
    "verification": _one_of(_VERIFICATIONS, "Verified, Source Verified or Not Verified"),
    "zip": zip_code,
}
