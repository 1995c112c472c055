"""Which column is the amount, the term, the date of issue and so on. A heading proposes, and the cells must agree."""

from collections.abc import Callable

import numpy as np

from loanforest.lending.drafting import evidence
from loanforest.lending.drafting.book import Book, Field, Hints
from loanforest.lending.drafting.evidence import Floats, quantile, ratio, share
from loanforest.lending.drafting.vocabulary import concepts
from loanforest.lending.errors import UserError
from loanforest.lending.profile import ROLES, Known, Type, Use

DESCRIPTIONS = {
    "id": "Identifies the loan or application",
    "applied": "The date of the application",
    "issued": "The date of issue",
    "amount": "The amount of the loan",
    "funded_amount": "The amount paid out",
    "term": "The term",
    "rate": "The interest rate",
    "installment": "The monthly payment",
    "grade": "The lender's grade",
    "income": "The applicant's income",
    "score": "The credit score",
    "region": "A place, which stands in for protected traits",
    "days_late": "How late the loan is",
    "ended": "When the loan defaulted or closed",
    "last_payment": "When the last payment came",
    "outstanding": "The principal still owed",
    "written_off": "The principal written off",
    "principal_received": "The principal received",
    "interest_received": "The interest received",
    "total_payment": "All that was received",
    "late_fees": "The late fees received",
    "recoveries": "What was recovered after a default",
    "collection_fees": "The cost of collection",
}
MAX_GRADES = 100
_UNIQUE = 0.97  # exports repeat a few rows


def find_roles(book: Book, hints: Hints) -> None:
    for role, name in hints.roles.items():
        if role not in ("status", "decision"):
            _insist(book.named(name), role)
    for role in concepts("roles"):
        if not book.role(role) and (fitting := _candidates(book, role)):
            _give(fitting[0], role)
    _settle_dates(book)
    if (installment := book.role("installment")) and not book.role("rate"):
        installment.set(use=Use.INPUT)  # nothing else tells the price
        installment.decided = False


def _give(field: Field, role: str) -> None:
    implied = ROLES[role]
    if role == "score" or (implied.type is Type.COUNT and field.type is Type.COUNT):
        field.set(role=role)
    else:
        field.retype(implied.type, role=role)
    field.reason = DESCRIPTIONS.get(role, "Named with --role")
    field.decided = implied.use is not Use.INPUT  # an input may yet turn out to be a leak


def _insist(field: Field, role: str) -> None:
    if field.role:
        raise UserError(
            f"{field.name!r} cannot be both the {field.role} and the {role}. Give each role its own column."
        )
    if not _type_fits(field, role):
        raise UserError(
            f"{field.name!r} cannot be the {role}: it does not hold values of the type {ROLES[role].type}, but such as "
            f"{next(iter(field.texts), '')!r}."
        )
    field.keys.pop("use", None)
    field.keys.pop("why", None)
    _give(field, role)
    field.insisted = True


def _type_fits(field: Field, role: str) -> bool:
    match ROLES[role].type:
        case Type.MONTH | Type.DATE:
            return field.is_date
        case Type.TEXT | Type.CATEGORY:
            return True
        case Type.FLAG:
            return field.type is Type.FLAG
        case _:
            return field.is_number


def _candidates(book: Book, role: str) -> list[Field]:
    """Best first: by being filled in, by heading, then words before numbers and exact numbers before ranges."""
    implied = ROLES[role]
    if implied.known is Known.OUTCOME and not book.role("status"):
        return []
    rows = book.loans if role in ("issued", "rate", "installment") else slice(None)

    def order(field: Field) -> tuple[object, ...]:
        filled = share(field.filled[rows])
        gaps = filled < 1 if role == "issued" else implied.known is not Known.OUTCOME and filled < 0.5
        # An early date that is always there serves better than the exact one with gaps, as a loan needs its month.
        finest = (field.is_number, -len(field.texts)) if role == "grade" else ()
        return gaps, "ranges" in field.keys, field.heading.rank(role, "roles"), *finest

    named = [f for f in book.undecided() if not f.role and f.heading.means(role, "roles") and _type_fits(f, role)]
    return sorted((field for field in named if _CHECKS.get(role, _always)(book, field)), key=order)


def _settle_dates(book: Book) -> None:
    applied, issued = book.role("applied"), book.role("issued")
    if not applied and not issued:
        plain = [
            field
            for field in book.undecided()
            if field.is_date and field.filled.all() and field.heading.words <= field.heading.tags | {"date", "month"}
        ]
        if len(plain) == 1:
            _give(issued := plain[0], "issued")
    if issued and not applied and book.approved is not None and not book.role("status") and not issued.insisted:
        if share(issued.filled[book.approved == 0]) > 0.5:
            _give(issued, "applied")
    elif applied and not issued and book.approved is None and not applied.insisted:
        _give(applied, "issued")
        applied.reason = "The date of the application, for want of a date of issue"
    if ended := book.role("ended"):
        for other in _candidates(book, "ended")[:1]:
            if other.heading.has("default", "chargeoff") and share(other.filled[book.has_status("repaid")]) < 0.05:
                book.fold(other, into=ended)


def _always(book: Book, field: Field) -> bool:
    return True


def _is_id(book: Book, field: Field) -> bool:
    cells = field.cells.drop_nulls()
    if cells.is_empty() or cells.n_unique() < _UNIQUE * len(cells) or field.is_date:
        return False
    # Rows that share an id count as one loan, so they must be one row twice, and not one customer's two loans.
    order = field.cells.arg_sort()
    again = (field.cells.gather(order) == field.cells.gather(order).shift()).arg_true()
    firsts, seconds = order.gather(again - 1), order.gather(again)
    same = [
        other.cells.gather(firsts).eq_missing(other.cells.gather(seconds)).to_numpy() for other in book.fields.values()
    ]
    return again.is_empty() or bool(np.mean(same) >= 0.8)


def _is_amount(book: Book, field: Field) -> bool:
    return quantile(field.numbers[book.loans], 0.1) > 0 and field.type is not Type.PERCENT and field.highest > 12


def _is_term(book: Book, field: Field) -> bool:
    terms = field.numbers[field.filled]
    if field.heading.has("day", "week") or not (quantile(terms) >= 1 and quantile(terms, 0.99) <= 480):
        return False
    # "Months" or "time" may be anything, unless its values are those that lenders offer.
    offered = quantile(terms, 0.01) >= 1 and (share(terms % 6 == 0) > 0.8 or len(field.texts) <= 8)
    return offered or field.heading.has("term", "installment", "maturity", "loan")


def _is_rate(book: Book, field: Field) -> bool:
    if field.heading.has("bps"):
        return True
    if not field.heading.has("interest", "apr") and field.type is Type.COUNT and field.highest <= 5:
        return False  # a rating
    most = 1000 if field.heading.has("apr") or {"interest", "rate"} <= field.heading.words else 60
    return quantile(field.numbers, 0.01) >= 0 and quantile(field.numbers, 0.9) <= most


def _is_installment(book: Book, field: Field) -> bool:
    amount = book.role("amount")
    if amount is None or len(field.texts) <= 5:
        return False
    return 0.001 < quantile(ratio(field.numbers, amount.numbers)) < 1.5 and (
        field.heading.has("installment") or evidence.correlation(field.numbers, amount.numbers) > 0.5
    )


def _is_grade(book: Book, field: Field) -> bool:
    # Where nothing was priced, "good" or "tier 2" is somebody else's view of the applicant.
    priced = book.role("rate") or book.approved is None or share(field.filled[book.approved == 0]) < 0.5
    return 2 <= len(field.words) <= MAX_GRADES and field.type in (Type.CATEGORY, Type.COUNT) and bool(priced)


def _is_ended(book: Book, field: Field) -> bool:
    """Not the date of maturity, which running loans have too, and which lies a whole term after the issue."""
    issued, term = book.role("issued"), book.role("term")
    if share(field.filled[book.has_status("running")]) > 0.2:
        return False
    if not issued or not term:
        return True
    lives = (field.months - issued.months)[book.has_status("defaulted")]
    return not evidence.agree(lives, term.numbers[book.has_status("defaulted")], 0.05) > 0.8


def _zero_if_repaid(book: Book, field: Field) -> bool:
    return not share(np.nan_to_num(field.numbers[book.has_status("repaid")]) > 1) > 0.05 and _not_negative(book, field)


def _is_outstanding(book: Book, field: Field) -> bool:
    return _zero_if_repaid(book, field) and share(field.numbers[book.has_status("running", "late")] > 0) > 0.8


def _is_written_off(book: Book, field: Field) -> bool:
    return _zero_if_repaid(book, field) and share(field.numbers[book.has_status("defaulted")] > 0) > 0.5


def _against_amount(book: Book, field: Field, status: str) -> float:
    amount = book.role("funded_amount") or book.role("amount")
    shares: Floats = ratio(field.numbers, amount.numbers) if amount else field.numbers * np.nan
    return quantile(shares[book.has_status(status)])


def _is_received(low: float, high: float) -> Callable[[Book, Field], bool]:
    """What repaid loans paid lies between these multiples of their amount, and defaulted loans paid less."""

    def check(book: Book, field: Field) -> bool:
        repaid = _against_amount(book, field, "repaid")
        return low <= repaid <= high and not _against_amount(book, field, "defaulted") > 0.98 * repaid

    return check


def _not_negative(book: Book, field: Field) -> bool:
    return not quantile(field.numbers, 0.01) < 0


_CHECKS: dict[str, Callable[[Book, Field], bool]] = {
    "id": _is_id,
    "amount": _is_amount,
    "funded_amount": lambda book, field: bool(
        (amount := book.role("amount")) and evidence.agree(field.numbers, amount.numbers) > 0.5
    ),
    "term": _is_term,
    "rate": _is_rate,
    "installment": _is_installment,
    "grade": _is_grade,
    "income": lambda book, field: field.type is not Type.PERCENT and (field.highest > 12 or len(field.texts) > 12),
    "score": lambda book, field: len(field.texts) > 5 or field.highest > 100,
    "region": lambda book, field: field.type is Type.CATEGORY and len(field.words) <= 200,
    # In a book with an outcome window, arrears on the day of observation come before the outcome.
    "days_late": lambda book, field: "outcome_months" not in book.keys and field.type is Type.COUNT,
    "ended": _is_ended,
    "outstanding": _is_outstanding,
    "written_off": _is_written_off,
    "principal_received": _is_received(0.97, 1.03),
    "interest_received": lambda book, field: bool(book.role("principal_received")) and _not_negative(book, field),
    "total_payment": _is_received(0.99, 5),
    "late_fees": _not_negative,
    "recoveries": _zero_if_repaid,
    "collection_fees": _not_negative,
}
