"""The borrower's answer: the chance of approval, the likely price, the reasons, and what would help."""

import numpy as np

from loanforest.lending import tasks
from loanforest.lending.borrower import advice, price, reasons
from loanforest.lending.borrower.schemas import Answer, Applicant, Approval, Level
from loanforest.lending.tasks.approval.model import ApprovalModel

__all__ = ["Answer", "Applicant", "Approval", "answer", "approval"]

_VERDICTS: tuple[tuple[float, Level, str], ...] = (
    (0.5, "good", "You have a good chance"),
    (0.25, "fair", "You have a fair chance"),
    (0.05, "low", "Approval is unlikely"),
    (0.0, "very_low", "Approval is very unlikely"),
)
_OUTSIDE = {
    "amount": "The model has only seen requests from ${:,.0f} to ${:,.0f}.",
    "credit_score": "The model has only seen credit scores from {:.0f} to {:.0f}.",
    "dti": "The model has only seen debt payments from {:,.0f}% to {:,.0f}% of income.",
}


def approval(amount: float, credit_score: float, dti: float) -> Approval:
    """The chance alone."""
    return _approval(tasks.current("approval"), amount, credit_score, dti)


def answer(applicant: Applicant) -> Answer:
    model = tasks.current("approval")
    decision = _approval(model, applicant.amount, applicant.credit_score, applicant.dti)
    if decision.outside:
        nearest = float(np.clip(applicant.amount, *model.familiar.ranges["amount"]))
        other = nearest if nearest != applicant.amount else None
        return Answer(decision, price=None, price_note=None, reasons=[], steps=[], grid=None, nearest_amount=other)
    row = np.array([applicant.amount, applicant.credit_score, applicant.dti], dtype=np.float64)
    quote = price.quote(applicant)
    return Answer(
        decision,
        price=None if isinstance(quote, str) else quote,
        price_note=quote if isinstance(quote, str) else None,
        reasons=reasons.explain(model, row),
        steps=advice.steps(model, row, applicant.income),
        grid=advice.grid(model, row),
    )


def _approval(model: ApprovalModel, amount: float, credit_score: float, dti: float) -> Approval:
    probability = float(model.surface.predict(np.array([[amount, credit_score, dti]], dtype=np.float32))[0])
    _, level, verdict = next(entry for entry in _VERDICTS if probability >= entry[0])
    beyond = model.familiar.outside(amount=amount, credit_score=credit_score, dti=dti)
    outside = [_OUTSIDE[name].format(*model.familiar.ranges[name]) for name in beyond]
    return Approval(probability, model.average, level, verdict, outside, model.about())
