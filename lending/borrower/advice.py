"""What would raise the chance. Only three things are ever tried: a smaller amount, less debt, a higher score."""

from typing import Literal

import numpy as np

from loanforest.lending.borrower.schemas import Grid, Step
from loanforest.lending.tasks.approval.model import ApprovalModel
from loanforest.lending.tasks.approval.surface import AMOUNT, DTI, SCORE

WORTH_DOING = 0.01
MOST_OF_THE_GAIN = 0.7  # advise the smallest change that brings this much of what the largest would
_SHARES = np.array([0.15, 0.3, 0.48, 0.72, 1])  # of the largest amount seen: the grid's columns
_KINDS: dict[int, Literal["amount", "debt", "score"]] = {AMOUNT: "amount", DTI: "debt", SCORE: "score"}


def steps(model: ApprovalModel, row: np.ndarray, income: float | None) -> list[Step]:
    """`row` is the amount, score and DTI."""
    found = _single_changes(model, row, income)
    if found:
        return found
    # With both a low score and much debt, neither change helps until the other is made.
    typical_dti = np.floor(np.median(model.deciles[:, DTI]))
    if row[DTI] <= typical_dti:
        return []
    eased = np.array([row[AMOUNT], row[SCORE], typical_dti])
    debt = _words(DTI, row[DTI], typical_dti, income)
    return [
        Step(step.kind, f"{step.text}, and {debt[0].lower()}{debt[1:]}", step.probability)
        for step in _single_changes(model, eased, income)
        if step.kind == "score" and step.probability >= model.surface.predict(row[None])[0] + WORTH_DOING
    ]


def grid(model: ApprovalModel, row: np.ndarray) -> Grid:
    least, most = model.familiar.ranges["amount"]
    step = 5_000 if most >= 30_000 else 1_000
    amounts = _with_own((np.rint(_SHARES * most / step) * step).clip(least, most), row[AMOUNT])
    scores = _with_own(np.arange(640.0, 791, 30), row[SCORE])[::-1]
    cells = np.array([(amount, score, row[DTI]) for score in scores for amount in amounts])
    return Grid(amounts, scores, model.surface.predict(cells).reshape(len(scores), -1).tolist())


def _with_own(values: np.ndarray, own: float) -> list[float]:
    """The applicant's own value takes the place of the nearest."""
    values[np.argmin(abs(values - own))] = own
    return sorted(set(values.tolist()))


def _single_changes(model: ApprovalModel, row: np.ndarray, income: float | None) -> list[Step]:
    found = []
    for axis, values in _options(model, row).items():
        trials = np.tile(row, (len(values) + 1, 1))
        trials[1:, axis] = values
        chances = model.surface.predict(trials)
        gains = chances - chances[0]
        if gains.max() >= WORTH_DOING:
            best = np.argmax(gains >= max(WORTH_DOING, MOST_OF_THE_GAIN * gains.max()))
            found.append(Step(_KINDS[axis], _words(axis, row[axis], trials[best, axis], income), float(chances[best])))
    return sorted(found, key=lambda step: -step.probability)


def _options(model: ApprovalModel, row: np.ndarray) -> dict[int, np.ndarray]:
    """Changes that a person could make, from the smallest to the largest."""
    amounts = np.floor(row[AMOUNT] * np.array([0.9, 0.8, 0.7, 0.6, 0.5]) / 500) * 500
    # A score below nearly everyone approved has to climb at least that far before anything changes.
    target = max(row[SCORE] + 40, model.deciles[1, SCORE] + 20)
    return {
        AMOUNT: amounts[amounts >= model.familiar.ranges["amount"][0]],
        DTI: np.floor(np.linspace(row[DTI], min(row[DTI] / 2, 15), 20)[1:]),
        SCORE: np.arange(row[SCORE] // 10 * 10 + 10, min(target, 850) + 1, 10),
    }


def _words(axis: int, old: float, new: float, income: float | None) -> str:
    if axis == AMOUNT:
        return f"Ask for ${new:,.0f} instead"
    if axis == SCORE:
        return f"Raise your credit score to {new:.0f}"
    if income:
        return (
            f"Cut your debt payments by ${np.ceil((old - new) * income / 1200):,.0f} a month, to {new:.0f}% of income"
        )
    return f"Cut your debt payments to {new:.0f}% of income"
