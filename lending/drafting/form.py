"""The borrower's form: the few inputs that a person can type, and the ratios that are worked out from them."""

from itertools import permutations

import numpy as np

from loanforest.lending.drafting import evidence
from loanforest.lending.drafting.book import Book, Field
from loanforest.lending.drafting.directions import floored, quoted
from loanforest.lending.drafting.units import is_mortgage
from loanforest.lending.drafting.vocabulary import concepts
from loanforest.lending.profile import Known, Type

MAX_CHOICES = 25
_MIN_QUESTIONS = 4


def choose_questions(book: Book) -> None:
    free = [
        field
        for field in book.inputs()
        if field.known is not Known.PRICING and field.in_every_file | (field.role is not None) and _can_answer(field)
    ]
    found = {role: field for role in ("amount", "term", "income", "score") if (field := book.role(role)) in free}
    for question in concepts("questions"):
        fitting = [field for field in free if not field.role and field.heading.first_of("questions") == question]
        if fitting:
            found[question] = min(
                fitting, key=lambda field: (field.heading.rank(question, "questions"), -field.filled.sum())
            )
    asked = list(found.values())
    _work_out_ratios(book, asked)
    if (dti := found.get("dti")) in asked and dti.type is Type.PERCENT and _ask_for_debts(book, dti, found):
        asked.remove(dti)
    # Where a book has few of those, the strongest inputs, so that the page has something to say.
    others = [field for field in free if field not in asked and "from_form" not in field.keys] or book.inputs() * (
        not asked
    )
    others.sort(key=lambda field: -max(field.strength.values(), default=0) - 0.05 * ("more_is" in field.keys))
    for field in others:
        room = len(asked) + len(book.form) < _MIN_QUESTIONS
        if room and field.known is not Known.PRICING and not any(_alike(field, other) for other in asked):
            asked.append(field)
    for field in asked:
        field.set(ask=True)
    book.asked = asked
    for field in book.inputs():
        if field.type is Type.CATEGORY and not field.role and len(field.words) <= MAX_CHOICES:
            _list_choices(field)
    if coded := [f.name for f in book.inputs() if _is_coded(f) and f.heading.first_of("questions") and f not in asked]:
        book.notes.append(f"To ask borrowers for {', '.join(coded)}, name the codes with `aliases` and set ask = true.")


def _alike(field: Field, other: Field) -> bool:
    return field.heading.words == other.heading.words or abs(evidence.correlation(field.numbers, other.numbers)) > 0.8


def _list_choices(field: Field) -> None:
    """Commonest first. "None" is otherwise a blank, but here may be a kind of collateral or housing."""
    words = [word for word in field.words if word not in field.keys.get("unknown", ())]
    nones = [text.strip() for text in field.texts if text.strip().lower() == "none"]
    field.set(choices=[*sorted(words, key=lambda word: -field.words[word]), *nones[:1]])


def _is_coded(field: Field) -> bool:
    return field.type is Type.CATEGORY and all(any(map(str.isdigit, word)) and len(word) < 5 for word in field.words)


def _can_answer(field: Field) -> bool:
    return field.type is not Type.CATEGORY or (len(field.words) <= MAX_CHOICES and not _is_coded(field))


def _work_out_ratios(book: Book, asked: list[Field]) -> None:
    """A ratio that the book's own rows show to be one answer over another is not asked for."""
    money = [field for field in asked if field.type is Type.MONEY]
    for field in book.inputs():
        if field.role or not field.is_number or not field.heading.means("ratio"):
            continue
        usual = (100, 1200, 100 / 12) if field.type is Type.PERCENT else (1, 12, 1 / 12, 100)
        for top, bottom in permutations(money, 2):
            worked = evidence.ratio(top.numbers, bottom.numbers)
            factor = next((each for each in usual if evidence.agree(each * worked, field.numbers) > 0.6), None)
            if factor and field not in (top, bottom):
                field.set(from_form=f"{factor:.6g} * {quoted(top)} / {floored(bottom)}")
                asked[:] = [other for other in asked if other is not field]
                break


def _ask_for_debts(book: Book, dti: Field, found: dict[str, Field]) -> bool:
    """People know what they pay each month, and not their debt-to-income ratio."""
    income = found.get("income")
    if not income or "per" not in income.keys or "debt_payments" in found or np.nanmedian(dti.numbers) < 8:
        return False
    if dti.heading.has("front", "housing") or evidence.quantile(dti.numbers) > 70:
        return False  # not all the payments, or the whole debt
    name = book.free_name("monthly_debt_payments")
    covers = "Include the payment on this mortgage." if is_mortgage(book) else "Leave out this loan."
    book.form[name] = {
        "label": "Monthly debt payments",
        "type": "money",
        "use": "form",
        "more_is": "worse",
        "ask": True,
        "per": "month",
        "help": f"On cards, cars and other loans. {covers}",
    }
    dti.set(from_form=f"{1200 if income.keys['per'] == 'year' else 100} * {name} / {floored(income)}")
    book.check(dti, f"the form works it out from {name}. See that its `help` says what your ratio counts")
    return True
