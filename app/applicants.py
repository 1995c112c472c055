"""Reading the borrower's form, whose questions come from the model."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from loanforest.app.fields import InvalidFields, Number
from loanforest.lending.borrower import Applicant, Estimator
from loanforest.lending.borrower.estimator import Question
from loanforest.lending.borrower.wording import in_sentence
from loanforest.lending.profile import Column, Profile
from loanforest.lending.profile.columns import Guess

MONTHS = {"month": 1, "year": 12}
_PERIOD = re.compile(r"(?:/ ?|\b(?:a|per) )?(?:(?P<year>yrs?|years?|yearly|annually)|mos?|months?|monthly)\.?$")
_NOTHING = ("no", "none", "nothing", "zero")


@dataclass
class Reading:
    applicant: Applicant
    unused_guesses: dict[str, Guess] = field(default_factory=dict)  # chosen, but outranked by a typed number
    likelier_income: float | None = None  # if the income looks like that of another period


def guess_field(column: Column) -> str:
    return f"{column.name}.guess"


def option_entry(option: Any) -> str:
    """What the form sends for one of a question's options."""
    return option if isinstance(option, str) else f"{option:.15g}"


def number_entry(profile: Profile, value: float) -> str:
    """A number as this lender's borrowers would type it, and so as it is read back."""
    text = f"{value:,.2f}" if abs(value) >= 1000 else f"{value:.6f}"
    # Three decimals would look like thousands.
    text = re.sub(r"\.\d{3}$", r"\g<0>0", text.rstrip("0").rstrip("."))
    return text.translate({ord(","): " ", ord("."): ","}) if profile.decimal_mark == "," else text


def typical_entries(estimator: Estimator) -> dict[str, str]:
    """A form as an ordinary borrower might fill it in."""

    def entry(name: str, question: Question) -> str:
        if question.options:
            return option_entry(question.options[0])
        deciles = estimator.deciles(name)
        return number_entry(estimator.profile, estimator.typical(name) or 1 if deciles is None else deciles[5])

    return {name: entry(name, question) for name, question in estimator.questions.items()}


def entries_with(
    estimator: Estimator, entries: Mapping[str, str], changes: Mapping[str, float | None]
) -> Iterator[tuple[str, str]]:
    """The same form with some figures changed. None empties a box, so that the description chosen for it counts."""
    for name, question in estimator.questions.items():
        column, entry, value = question.column, entries.get(name, ""), changes.get(name)
        if value is not None:
            entry = option_entry(value) if question.options else number_entry(estimator.profile, value)
            # An income that names its period is not questioned again.
            yield name, entry + (f" a {column.per}" if column.role == "income" and column.per else "")
        elif (guess := entries.get(guess_field(column))) and (name in changes or not _has_digit(entry)):
            yield guess_field(column), guess
        else:
            yield name, entry


def _has_digit(entry: str) -> bool:
    return any(map(str.isdigit, entry))


def read_form(estimator: Estimator, entries: Mapping[str, str]) -> Reading:
    """Raises InvalidFields."""
    values: dict[str, Any] = {}
    guessed, unused, problems = set(), {}, {}
    # The income comes first, as a payment may be given as a share of it.
    for name, question in sorted(estimator.questions.items(), key=lambda item: item[1].column.role != "income"):
        column, entry = question.column, entries.get(name, "").strip()
        guess = next((each for each in column.guesses if each.label == entries.get(guess_field(column))), None)
        try:
            if entry or not question.optional or guess:
                values[name] = _read(estimator, question, entry, values)
            elif column.blank_means_none:
                values[name] = None
        except ValueError as error:
            if guess and not _has_digit(entry):  # blank, or such as "no idea"
                values[name] = guess.value
                guessed.add(name)
            else:
                problems[name] = str(error)
        else:
            if guess and guess.value != values[name]:
                unused[name] = guess
    if problems := problems or _impossible_ratios(estimator, values):
        raise InvalidFields({name: problems[name] for name in estimator.questions if name in problems})
    return Reading(Applicant(values, frozenset(guessed)), unused, _likelier_income(estimator, entries, values))


def _read(estimator: Estimator, question: Question, entry: str, values: Mapping[str, Any]) -> Any:
    column, profile = question.column, estimator.profile
    if question.options:
        for option in question.options:
            if option_entry(option).strip() == entry:
                return option
        raise ValueError("Choose one of these.")
    number = _limits(estimator, column)
    if not entry:
        raise ValueError(_if_blank(column, number))
    text = entry.lower()
    if text in _NOTHING and not column.guesses:
        return None if column.blank_means_none else number.within(0, profile)
    if column.per and "%" in text and (income := estimator.role("income", values)):
        share = Number(0, 10_000, "percent").read(text, profile) / 100
        return number.within(share * income * _factor(profile.roles["income"].per or column.per, column.per), profile)
    unit = (
        "month" if column.role == "term" else column.per or {"months": "month", "years": "year"}.get(column.unit or "")
    )
    if unit and (period := _PERIOD.search(text)):
        factor = _factor("year" if period["year"] else "month", unit)
        figure = number.parse(entry[: period.start()], profile)
        return number.within(figure * factor if column.per else figure / factor, profile)
    return number.read(entry, profile)


def _factor(given: str, wanted: str) -> float:
    """From money in each `given` period to money in each `wanted` one."""
    return MONTHS[wanted] / MONTHS[given]


def _limits(estimator: Estimator, column: Column) -> Number:
    number = Number.of(column)
    if column.accepts:
        return number
    low, high = estimator.seen(column.name) or (0, math.inf)
    if column.role == "score" and not column.limits:  # 7200 is a slip, and must not pass for the best of scores
        number = replace(number, high=math.ceil(min(2 * high - low, number.high)))
    return replace(number, low=max(number.low, 1 if column.role in ("amount", "income") else 0)) if low >= 0 else number


def _if_blank(column: Column, number: Number) -> str:
    if column.role == "amount":
        return "Enter the amount that you would like to borrow."
    if column.guesses:
        return f"Enter your {in_sentence(column.label)}, or choose a description below."
    has_none = column.more_is == "worse" and number.low == 0
    return f"Enter your {in_sentence(column.label)}{', or 0 if you have none' * has_none}."


def _impossible_ratios(estimator: Estimator, values: Mapping[str, Any]) -> dict[str, str]:
    """A column that is worked out from the form has limits too. The likeliest slip is in the income."""
    found = {}
    for name, value in estimator.complete(values).items():
        column = estimator.profile.columns[name]
        number = Number.of(column)
        if name not in values and column.is_number and (value is None or not number.low <= value <= number.high):
            parts = [estimator.profile.columns[part] for part in estimator.formulas[name][0]]
            suspect = next((part for part in parts if part.role == "income"), parts[-1])
            period = f" It is for a whole {suspect.per}." if suspect.per else ""
            found[suspect.name] = f"Check this: it gives an impossible {in_sentence(column.label)}.{period}"
    return found


def _likelier_income(estimator: Estimator, entries: Mapping[str, str], values: Mapping[str, Any]) -> float | None:
    """A month's income typed for a year's, or the reverse, unless the entry names its period."""
    income = estimator.role("income", values)
    if not income or income < 0:
        return None
    column = estimator.profile.roles["income"]
    deciles = estimator.deciles(column.name)
    typical = estimator.typical(column.name) if deciles is None else deciles[5]
    if column.per is None or not typical or _PERIOD.search(entries.get(column.name, "").strip().lower()):
        return None
    other = income * 12 if column.per == "year" else income / 12
    # As a ratio, the other reading lies nearer to the typical borrower's income.
    return other if abs(math.log(other / typical)) < abs(math.log(income / typical)) else None
