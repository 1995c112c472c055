"""Where more is plainly better or worse for the applicant, and the inputs that are worked out from the columns."""

import re
from typing import Any

import numpy as np

from loanforest.lending.drafting import evidence
from loanforest.lending.drafting.book import Book, Field
from loanforest.lending.drafting.evidence import Floats, Mask
from loanforest.lending.profile import MAX_COLUMNS, PAYMENT, Type

# Income, debt ratios and scores keep their direction unless the data is far against it, as it is with a score of risk.
# A mild slope the other way comes from who applies, and must not make a better applicant's answer worse.
_FAR_AGAINST = 0.42
_AGAINST = -1.5  # standard errors
_MIN_FLAGGED = 50  # rows


def set_directions(book: Book) -> None:
    for field in book.inputs():
        if (
            field.is_number
            and field.heading.means("since_event")
            and ("unknown" in field.keys or not field.filled.all())
        ):
            field.set(blank_means_none=True)
        if not (field.is_number or field.type is Type.FLAG) or field.role in ("grade", "term"):
            continue
        direction = _expected(book, field)
        if direction and _holds(book, field.numbers, direction):
            field.set(more_is=direction.removesuffix("_firmly"))


def _expected(book: Book, field: Field) -> str | None:
    if field.role == "score" or (field.heading.has("score") and not field.heading.means("signed")):
        better = sum(evidence.auc(field.numbers, answer)[1] for answer in book.good_answers())
        if field.role == "score" and better > -3:
            return "better_firmly"
        return None if abs(better) < 3 else "better" if better > 0 else "worse"
    if field.role == "amount":
        return None if field.heading.has("limit") else "worse"  # a limit says what the lender thought
    by_role = {"income": "better_firmly", "rate": "worse"}
    direction = by_role.get(field.role or "") or field.heading.first_of("directions")
    return None if direction == "none" else direction


def _holds(book: Book, values: Floats, direction: str) -> bool:
    signed = values if direction.startswith("better") else -values
    found = [evidence.auc(signed, answer) for answer in book.good_answers()]
    if direction.endswith("firmly"):
        return not any(area < _FAR_AGAINST and errors < -3 for area, errors in found)
    return all(errors > _AGAINST for _, errors in found)


def quoted(field: Field) -> str:
    """A column's name in an SQL expression."""
    if re.fullmatch(r"[a-z]+(_[a-z0-9]+)+", field.key) and not field.key.startswith(("current_", "session_")):
        return field.key  # which cannot be a word of SQL's own
    return '"' + field.key.replace('"', '""') + '"'


def floored(field: Field) -> str:
    """A divisor. An income of 0 gives a very large ratio, and not an unknown one that might look safer."""
    return f"CASE WHEN {quoted(field)} < 1 THEN 1 ELSE {quoted(field)} END"


def derive(book: Book) -> None:
    inputs = book.inputs()
    amount, income = (field if (field := book.role(role)) in inputs else None for role in ("amount", "income"))
    asked = {field.heading.first_of("questions"): field for field in reversed(inputs) if field.is_number}
    debts, value = asked.get("debt_payments"), asked.get("property_value")
    months = 12 if income and income.keys.get("per") == "year" else 1

    def add(name: str, label: str, top: str, bottom: Field, values: Floats) -> None:
        given = any(abs(evidence.correlation(values, field.numbers)) > 0.98 for field in inputs if field.is_number)
        if not given and _holds(book, values, "worse_firmly"):
            _add(book, name, label=label, value=f"{top} / {floored(bottom)}", more_is="worse")

    if amount and income:
        against_income = evidence.ratio(amount.numbers, income.numbers)
        add("amount_to_income", "Loan against income", quoted(amount), income, against_income)
        if (term := book.role("term")) and book.role("rate"):
            payments = against_income / np.maximum(term.numbers, 1)
            add("payment_to_income", "Payments against income", f"{months} * {PAYMENT}", income, payments)
    if debts and income and "dti" not in asked:
        top = f"{months} * {quoted(debts)}" if months > 1 and debts.keys.get("per") == "month" else quoted(debts)
        add(
            "debt_to_income", "Debt payments against income", top, income, evidence.ratio(debts.numbers, income.numbers)
        )
    if amount and value and "ltv" not in asked:
        add("loan_to_value", "Loan against value", quoted(amount), value, evidence.ratio(amount.numbers, value.numbers))

    clock = book.role("issued") or book.role("applied")
    first = [
        f for f in book.fields.values() if f.is_date and f.is_stored and f.heading.means("first_credit") and not f.role
    ]
    if clock and first:
        year, month = (
            f"EXTRACT({part} FROM {quoted(clock)}) - EXTRACT({part} FROM {quoted(first[0])})"
            for part in ("year", "month")
        )
        _add(
            book,
            "credit_history_months",
            label="Months of credit history",
            type="count",
            value=f"12 * ({year}) + {month}",
        )


def _add(book: Book, name: str, **keys: Any) -> None:
    book.derived[book.free_name(name)] = keys


def flag_codes(book: Book) -> None:
    """Kinds of "no value" may mean opposite things, such as "never late" and "no credit file". Each gets a flag.

    The commonest needs none: it is the gap that remains.
    """
    flagged: list[Mask] = []
    for field in book.inputs():
        if not field.is_number or "unknown" not in field.keys:
            continue
        kinds = {code: field.rows_with(code) for code in field.keys["unknown"]}
        empty = ~field.filled & ~np.any(list(kinds.values()), axis=0) & (field.in_every_file | book.loans)
        codes = sorted(kinds, key=lambda code: -kinds[code].sum())
        for code in codes if empty.sum() >= kinds[codes[0]].sum() else codes[1:]:
            rows = kinds[code]
            if len(book.stored()) >= MAX_COLUMNS:
                return
            if rows.sum() >= _MIN_FLAGGED and all((rows ^ other).sum() > 0.1 * rows.sum() for other in flagged):
                flagged.append(rows)
                book.add_flag(field, code)
