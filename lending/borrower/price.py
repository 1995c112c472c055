"""The likely sub-grade, rate and payments, if the loan were made."""

import polars as pl

from loanforest.lending import tasks
from loanforest.lending.borrower.schemas import Applicant, Offer, Price
from loanforest.lending.cashflows import amortization
from loanforest.lending.errors import UserError
from loanforest.lending.tasks.grade.model import GradeModel
from loanforest.models.columns import SUB_GRADES

_OUTSIDE = {
    "credit_score": "went to people with credit scores from {:.0f} to {:.0f}",
    "dti": "went to people whose debt payments took {:.0f}% to {:.0f}% of their income",
    "amount": "were for ${:,.0f} to ${:,.0f}",
    "income": "went to people with incomes from ${:,.0f} to ${:,.0f}",
    "term": "ran for {:.0f} to {:.0f} months",
}


def quote(applicant: Applicant) -> Price | str:
    """The price, or a sentence on why there is none."""
    if applicant.income is None:
        return "A rate cannot be estimated without your income."
    try:
        model: GradeModel = tasks.current("grade")
    except UserError:
        return "A rate cannot be estimated just now, because the model that sets it cannot be read."
    pricing, coverage = model.pricing, model.report["metrics"].get("range_coverage")
    if pricing.rates is None or coverage is None or "credit_score" not in model.stacks["typed"].encoder.features:
        return "The loans that the model learned from are too few, or lack rates or scores, to estimate a rate."
    values = vars(applicant)
    # Loans give the low end of a five-point band, so a range that ends at 825 has seen 829.
    for name in model.familiar.outside(**{**values, "credit_score": applicant.credit_score // 5 * 5}):
        seen = _OUTSIDE[name].format(*model.familiar.ranges[name])
        return f"There is no rate to estimate: the loans that the model learned from all {seen}."

    predicted = model.stacks["typed"].predict(pl.DataFrame({name: [value] for name, value in values.items()}))
    best, likely, worst = (_offer(applicant, i[0], pricing.rates[i[0] - 1]) for i in pricing.range(predicted))
    return Price(likely, best, worst, coverage["value"], pricing.month, model.about())


def _offer(applicant: Applicant, index: int, rate: float) -> Offer:
    payment = round(float(amortization.payment(applicant.amount, rate, applicant.term)), 2)
    interest = round(payment * applicant.term - applicant.amount, 2)
    return Offer(SUB_GRADES[index - 1], round(float(rate), 2), payment, interest)
