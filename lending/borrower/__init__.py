"""The borrower's answer: the chance, the likely price, the reasons, and what would help."""

import math
from typing import Any

from loanforest.lending.borrower import advice, price, reasons
from loanforest.lending.borrower.estimator import Estimator, current_estimator
from loanforest.lending.borrower.schemas import Answer, Applicant, Chance, Level, NoEstimate, Values
from loanforest.lending.borrower.wording import number_words, range_words
from loanforest.lending.reporting.money import money

__all__ = ["Answer", "Applicant", "Estimator", "NoEstimate", "answer", "current_estimator", "verdict"]

# From which whole percent on, so that the words turn where the figure beside them does.
_VERDICTS: tuple[tuple[int, Level, str], ...] = (
    (50, "good", "You have a good chance"),
    (25, "fair", "You have a fair chance"),
    (5, "low", "Approval is unlikely"),
    (0, "very_low", "Approval is very unlikely"),
)


def answer(estimator: Estimator, applicant: Applicant) -> Answer | NoEstimate:
    values = estimator.complete(applicant.values)
    chance = _chance(estimator, values)
    if refusal := _no_estimate(estimator, values, chance):
        return refusal
    note = _why_no_price(estimator, values)
    steps, grid = advice.advise(estimator, applicant.values)
    return Answer(
        chance=chance,
        price=price.quote(estimator, values) if estimator.grade and not note else None,
        price_note=note,
        reasons=reasons.explain(estimator, values, applicant.guessed),
        steps=steps,
        grid=grid,
    )


def verdict(probability: float) -> tuple[Level, str]:
    """A chance of approval in words."""
    percent = round(100 * probability)
    return next((level, words) for least, level, words in _VERDICTS if percent >= least)


def _chance(estimator: Estimator, values: Values) -> Chance | None:
    if (model := estimator.chance) is None:
        return None
    probability = model.answer(values)
    if model.task == "approval":
        return Chance(probability, model.average, *verdict(probability), model.about())
    own, average = (round(100 * (1 - share)) for share in (probability, model.average))
    level: Level = "good" if own > average else "fair" if own == average else "low"
    often = {"good": "more often than", "fair": "about as often as", "low": "less often than"}[level]
    return Chance(
        1 - probability, 1 - model.average, level, f"Loans like this went well {often} average", model.about()
    )


def _no_estimate(estimator: Estimator, values: Values, chance: Chance | None) -> NoEstimate | None:
    profile, amount, most = estimator.profile, estimator.role("amount", values), estimator.max_amount(values)
    outside = _outside(estimator.lead, values)
    if chance and chance.level == "very_low":
        # Past the worst value seen, the chance can only be lower still.
        outside = [name for name in outside if name in profile.names("amount") or not profile.columns[name].more_is]
    causes = [_seen(estimator.lead, name) for name in outside]
    if too_large := amount is not None and amount > most:
        causes.insert(0, _beyond_income(estimator, values))
    if not causes:
        return None
    nearest = None
    if amount is not None:
        low, high = estimator.seen(profile.roles["amount"].name) or (0, math.inf)
        nearest = min(max(amount, low), high)
        nearest = _rounded_down(most) if nearest > most else nearest
        nearest = nearest if nearest >= max(low, 1) and nearest != amount else None
    return NoEstimate(causes, too_large, nearest)


def _rounded_down(amount: float) -> float:
    step = advice.round_step(amount / 50)
    return amount // step * step


def _beyond_income(estimator: Estimator, values: Values) -> str:
    profile = estimator.profile
    amount, income = (estimator.role(role, values) for role in ("amount", "income"))
    if income <= 0:
        return "There is no income to set the amount against."
    per = profile.roles["income"].per
    ratio = amount / income / (12 if per == "month" else 1)
    share = f"{number_words(ratio)} times" if ratio >= 1.05 else f"{number_words(100 * ratio)}% of"
    return (
        f"{money(amount, profile.currency)} is {share} your {'yearly ' * bool(per)}income. Next to none of the loans "
        f"that were made were so large against the borrower's income: on yours, the limit would be about "
        f"{money(_rounded_down(estimator.max_amount(values)), profile.currency)}."
    )


def _why_no_price(estimator: Estimator, values: Values) -> str | None:
    if estimator.grade_damaged:
        return "A rate cannot be estimated just now, because the model that sets it cannot be read."
    if (model := estimator.grade) is None:
        return None
    if not set(model.required) <= values.keys() or not values.keys() & set(model.columns):
        return "A rate cannot be estimated, because it depends on more than this form asks."
    if outside := _outside(model, values):
        return f"There is no rate to estimate. {_seen(model, outside[0])}"
    return None


def _outside(model: Any, values: Values) -> list[str]:
    return [name for name in model.domain.outside(values) if name in model.domain.ranges]


def _seen(model: Any, name: str) -> str:
    seen = range_words(model.profile, name, *model.domain.ranges[name])
    rows = "applications" if model.task == "approval" else "loans"
    return f"{model.profile.columns[name].label}: the model has seen next to no {rows} outside {seen}."
