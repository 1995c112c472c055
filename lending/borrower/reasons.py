"""The approval model's own contributions, in a borrower's words."""

import numpy as np

from loanforest.lending.borrower.schemas import Reason
from loanforest.lending.tasks.approval.model import ApprovalModel
from loanforest.lending.tasks.approval.surface import AMOUNT, DTI, SCORE

WORTH_SAYING = 0.005
LOW, MEDIAN, HIGH = 1, 5, 9  # deciles among the approved


def explain(model: ApprovalModel, row: np.ndarray) -> list[Reason]:
    """`row` is the amount, score and DTI."""
    points = model.surface.contributions(row)
    words = {AMOUNT: _amount, SCORE: _score, DTI: _debt}
    ranked = np.argsort(-abs(points)).tolist()
    said = [axis for axis in ranked if abs(points[axis]) >= WORTH_SAYING] or ranked[:1]
    return [
        Reason(bool(points[a] > 0), words[a](row[a], points[a] > 0, model.deciles[:, a]), float(points[a]))
        for a in said
    ]


def _score(score: float, helps: bool, approved: np.ndarray) -> str:
    if helps and round(score) < round(approved[MEDIAN]):
        typical = f"though a typical approved borrower had {approved[MEDIAN]:.0f}"
        return f"Your credit score of {score:.0f} is high enough to be considered, {typical}."
    if helps:
        typical = f"A typical approved borrower had {approved[MEDIAN]:.0f}."
        return f"Your credit score of {score:.0f} counts in your favour. {typical}"
    typical = f"Nine in ten of those approved had {approved[LOW]:.0f} or more."
    return f"Your credit score of {score:.0f} counts against you. {typical}"


def _amount(amount: float, helps: bool, approved: np.ndarray) -> str:
    if helps:
        return f"A request for ${amount:,.0f} counts in your favour: larger ones were approved less often."
    typical = f"Half of the loans made were for ${approved[MEDIAN]:,.0f} or less."
    return f"A request for ${amount:,.0f} counts against you. {typical}"


def _debt(dti: float, helps: bool, approved: np.ndarray) -> str:
    if helps and dti < 1:
        return "You have next to no debt payments, which leaves room for a new one."
    if helps and round(dti) > round(approved[MEDIAN]):
        typical = f"though a typical approved borrower paid {approved[MEDIAN]:.0f}%"
        return f"Your debt payments, {dti:.0f}% of your income, are low enough to be considered, {typical}."
    if helps:
        return f"Your debt payments take {dti:.0f}% of your income, which leaves room for a new one."
    if dti < approved[MEDIAN]:
        return (
            "A thin credit history may count against you: it is the likely reason why applicants like you were turned "
            "down more often. If you have years of credit behind you, your chance is probably better than shown."
        )
    return (
        f"Your debt payments take {dti:.0f}% of your income. "
        f"Nine in ten of those approved paid {approved[HIGH]:.0f}% or less."
    )
