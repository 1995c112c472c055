"""Leaks: what is known only afterwards, repeats the answer, or is a date in disguise. And what goes with the price."""

from collections import defaultdict

import numpy as np

from loanforest.lending.drafting import evidence
from loanforest.lending.drafting.book import Book, Field
from loanforest.lending.drafting.evidence import MIN_ROWS, Floats, Mask, correlation, follows_from, ratio, share
from loanforest.lending.profile import Known, Type, Use

MAX_AUC = 0.9
_NEARLY_ALL = 0.99


def find_leaks(book: Book) -> None:
    _dates(book)
    for field in book.undecided():
        if not field.role and field.heading.means("afterwards") and not _is_behaviour(book, field):
            _leak(field, "Its heading says that it is known only afterwards")
        elif not field.role and field.heading.means("after_funding"):
            field.leave_out("It is known only once the loan is funded", known=Known.PRICING, use=Use.STORED)
    found = []
    for field in book.undecided():
        if reason := _tells_outcome(book, field):
            found.append(field)
            _suspect(book, field, reason)
        elif not _is_price(field) and (reason := _tells_decision(book, field)):
            if book.role("status") and len(np.unique(field.numbers[book.loans])) > 1:
                field.set(not_for=["approval"], why=reason)
                field.reason = f"{field.reason or 'An input'}, but not for approval. {reason}"
            else:
                found.append(field)
                _suspect(book, field, reason)
    _made_from(book, [field for field in found if field.decided])
    _families(book)


def _leak(field: Field, reason: str) -> None:
    field.keys.pop("role", None)
    field.leave_out(reason, known=Known.OUTCOME, use=Use.STORED)


def _suspect(book: Book, field: Field, reason: str) -> None:
    if field.insisted:
        book.check(field, f"it is kept because --role names it, but looks like a leak. {reason}")
        return
    if field.role:
        book.check(field, f"it would be the {field.role}, but is left out as a leak. {reason}")
    elif "alone" in reason:
        book.check(field, f"it is left out. {reason}. If it was known in time, delete its `use` and `known`")
    _leak(field, reason)


def _is_behaviour(book: Book, field: Field) -> bool:
    """With an outcome window, the book describes accounts on the day that it opens: their past payments are fair."""
    return "outcome_months" in book.keys and not field.heading.has("default", "chargeoff", "recovery", "loss", "next")


def _is_price(field: Field) -> bool:
    return field.role in ("grade", "rate", "installment")


def _dates(book: Book) -> None:
    clocks = [field for role in ("issued", "applied") if (field := book.role(role))]
    for field in book.undecided():
        if field.role:
            continue
        if field.is_date and field.heading.means("first_credit") and clocks:
            field.retype(Type.MONTH)
            field.leave_out("A date. The models read the time since", known=Known.CREDIT_REPORT, use=Use.STORED)
        elif field.is_date:
            field.leave_out("A date that no task needs", use=Use.IGNORED)
        elif _is_calendar(field) or any(_tracks(field, clock) for clock in clocks):
            field.leave_out("The date in disguise", use=Use.STORED)


def _is_calendar(field: Field) -> bool:
    years = field.is_number and field.whole and evidence.quantile(field.numbers, 0) >= 1950 and field.highest <= 2100
    return field.heading.means("calendar") and (years or not field.heading.has("year", "month", "day", "time"))


def _tracks(field: Field, clock: Field) -> bool:
    if share(field.filled & clock.filled) < 0.25:
        return False
    in_step = field.is_number and abs(correlation(field.numbers, clock.numbers)) > 0.9
    return in_step or follows_from(field.numbers, clock.months)


def _too_good(book: Book, field: Field, answer: Floats, what: str) -> str | None:
    area = field.strength[what] = evidence.separation(field.numbers, answer, field.is_number)
    if area > 0.995:
        return f"It repeats the {what}"
    if area > MAX_AUC:
        return f"It alone tells the {what} too well, with an AUC of {area:.2f}"
    amount = book.role("amount")
    if amount and amount is not field and field.type in (Type.MONEY, Type.NUMBER, Type.COUNT) and len(field.texts) > 12:
        area = evidence.separation(ratio(field.numbers, amount.numbers), answer)
        if area > MAX_AUC and area > amount.strength.get(what, 0) + 0.02:
            return f"Together with the amount it tells the {what} too well, with an AUC of {area:.2f}"
    return None


def _only_for(marked: Mask, inside: Mask, outside: Mask, cover: float) -> bool:
    """Whether a good part of the rows inside are marked and next to none outside, beyond what chance would do."""
    within, without = share(marked[inside]), share(marked[outside])
    enough = marked[inside].sum() >= MIN_ROWS / 2 and within * outside.sum() >= MIN_ROWS
    return bool(enough and within >= cover and without <= (1 - _NEARLY_ALL) * within)


def _tells_outcome(book: Book, field: Field) -> str | None:
    if book.defaulted is None:
        return None
    if reason := _too_good(book, field, book.defaulted, "outcome"):
        return reason
    defaulted, repaid, running = (book.has_status(status) for status in ("defaulted", "repaid", "running"))
    marks = {"filled in": field.filled, "empty": ~field.filled}
    if field.is_number or field.type is Type.FLAG:
        marks["other than zero"] = np.nan_to_num(field.numbers) != 0
    groups = {"defaulted": (defaulted, repaid, 0.1), "repaid": (repaid, defaulted, 0.25)}
    if not field.role:  # a grade may simply have been renamed after the loans that have ended
        groups |= {"ended": (defaulted | repaid, running, 0.2), "running": (running, defaulted | repaid, 0.5)}
    for mark, marked in marks.items():
        for group, (inside, outside, cover) in groups.items():
            if (mark != "empty" or group == "defaulted") and _only_for(marked, inside, outside, cover):
                return f"It is {mark} only for {group} loans"
    return "It grows with the time that the loan has run" if _accrues(book, field) else None


def _accrues(book: Book, field: Field) -> bool:
    issued, amount, term = book.role("issued"), book.role("amount"), book.role("term")
    end = book.role("last_payment") or book.role("ended")
    if field.role or not field.is_number or not issued or not end:
        return False
    forms = [field.numbers, *([ratio(field.numbers, amount.numbers)] if amount else [])]
    life = end.months - issued.months
    # What follows the term, such as the interest due, follows the life of loans that run their course.
    bar = max(0.7, correlation(term.numbers, life) + 0.1 if term else 0)
    return any(abs(correlation(values, life)) > bar for values in forms)


def _tells_decision(book: Book, field: Field) -> str | None:
    if book.approved is None or not field.in_every_file:
        return None
    approved, declined = book.approved == 1, book.approved == 0
    if _only_for(field.filled, approved, declined, 0.1):
        return "It is filled in only for approved applications"
    if _only_for(field.filled, declined, approved, 0.25) and not field.heading.means("credit_report"):
        return "It is filled in only for declined applications"
    reason = _too_good(book, field, book.approved, "decision")
    # Lenders do decide by cut-offs on these, so strength is no sign of a leak. Being empty or zero when declined is.
    criterion = field.role in ("score", "income") or field.heading.first_of("questions") in ("dti", "ltv")
    blank = np.nan_to_num(field.numbers) == 0
    if reason and criterion and abs(share(blank[declined]) - share(blank[approved])) < 0.5:
        book.check(field, f"it is kept, as lenders decide by it. {reason}. Leave it out if it is a leak")
        return None
    return reason


def _made_from(book: Book, leaks: list[Field]) -> None:
    """A leak's functions are leaks, and so are theirs: a term in days, a date of maturity, a flag for long terms."""
    issued = book.role("issued")
    dates = [field for field in book.fields.values() if field.is_date and not field.role]
    sources = list(leaks)
    if issued:
        spans = {date: date.numbers - issued.numbers for date in dates}
        sources += [date for date in dates if any(correlation(spans[date], leak.numbers) > 0.9 for leak in leaks)]
    for source in sources:  # which grows
        for field in book.undecided():
            if field.role or share(field.filled & source.filled) < 0.25:
                continue
            in_step = field.is_number and source.is_number and abs(correlation(field.numbers, source.numbers)) > 0.99
            if in_step or follows_from(field.numbers, source.numbers):
                _leak(field, f"It follows from {source.name}, which is known only afterwards")
                sources.append(field)


def _families(book: Book) -> None:
    """Columns that come from one table of outcomes share a prefix, or are filled in for the same few rows."""
    families = defaultdict(list)
    for field in book.fields.values():
        if field.heading.tokens and field.heading.tokens[0] in field.heading.tags:
            families[field.heading.tokens[0]].append(field)
    for members in families.values():
        outcomes = sum(field.known is Known.OUTCOME for field in members)
        for field in members:
            if outcomes >= max(3, 0.6 * len(members)) and not field.decided and not field.role:
                _leak(field, "The other columns with its prefix are known only afterwards")
    rare = [f for f in book.fields.values() if f.known is Known.OUTCOME and 0 < share(f.filled[book.loans]) < 0.5]
    for field in book.undecided():
        if not field.role and (partner := next((f for f in rare if (f.filled == field.filled).all()), None)):
            _leak(field, f"It is filled in only together with {partner.name}, which is known only afterwards")


def find_moments(book: Book) -> None:
    """Say when each input is known: with the application, the credit report or the price."""
    prices = [field for role in ("grade", "rate") if (field := book.role(role))]
    for field in book.undecided():
        if field.role:
            continue
        if twin := _twin(book, field):
            field.leave_out(f"It repeats {twin.name}", known=twin.known, use=Use.STORED)
        elif field.heading.means("pricing") or any(_goes_with(book, field, price) for price in prices):
            field.set(known=Known.PRICING)
            field.reason = field.reason or "It is set with the price"
        elif field.heading.means("credit_report"):
            # What the lender saw of the applicants whom it declined was there for the decision.
            if book.approved is None or not share(field.filled[book.approved == 0]) > 0:
                field.set(known=Known.CREDIT_REPORT)
            field.reason = field.reason or "From the applicant's credit history"


def _twin(book: Book, field: Field) -> Field | None:
    """A copy would let a model get round the direction that it must keep for the original."""
    for role in ("amount", "term", "income", "score", "grade", "rate"):
        original = book.role(role)
        if not original or not field.is_number or share(original.filled[field.filled]) < _NEARLY_ALL:
            continue
        if abs(correlation(field.numbers, original.numbers)) > 0.9995:
            return original
    return None


def _goes_with(book: Book, field: Field, price: Field) -> bool:
    if field.heading.means("grade", "roles") or (field.heading.has("score") and field.heading.has("internal")):
        return True
    if field.heading.means("credit_report") and not field.heading.has("score"):
        return False
    filled = field.filled[book.loans]
    if 0.05 < share(filled) < 0.95 and (filled == price.filled[book.loans]).all():
        return True
    if field.heading.first_of("questions") or field.heading.means("coded"):
        return False  # a price may be looked up from these, but not they from the price
    in_step = field.is_number and abs(correlation(field.numbers, price.numbers)) > 0.9
    return in_step or follows_from(field.numbers, price.numbers)
