"""The likely grade, rate and payments, if the loan were made."""

import numpy as np
from scipy.optimize import brentq

from loanforest.lending.borrower.estimator import Estimator
from loanforest.lending.borrower.schemas import Offer, Price, Values
from loanforest.lending.cashflows import amortization


def quote(estimator: Estimator, values: Values) -> Price:
    model = estimator.grade
    pricing, amount = model.pricing, estimator.role("amount", values)
    best, likely, worst = (offer(estimator, values, int(i[0])) for i in pricing.range(np.array([model.answer(values)])))
    fee = amount and model.profile.origination_fee * amount
    return Price(likely, best, worst, fee or None, pricing.coverage, pricing.month, model.about())


def offer(estimator: Estimator, values: Values, index: int) -> Offer:
    """What a grade would cost. The best is 1."""
    profile, rates = estimator.grade.profile, estimator.grade.pricing.rates
    grade, amount, term = profile.grades[index - 1], estimator.role("amount", values), estimator.role("term", values)
    if rates is None:
        return Offer(grade)
    rate = round(float(rates[index - 1]), 2)
    if amount is None or term is None:
        return Offer(grade, rate)
    payment = float(amortization.payment(amount, rate, term))
    apr = annual_percentage_rate(rate, term, profile.origination_fee) if profile.origination_fee else None
    return Offer(grade, rate, round(payment, 2), round(payment * term - amount, 2), apr)


def annual_percentage_rate(rate: float, term: float, fee: float) -> float:
    """Twelve times the monthly rate at which the payments repay what is left after the fee, in percent."""
    payment = float(amortization.payment(1 / (1 - fee), rate, term))
    # At a monthly rate of `payment`, the interest alone would take all of it.
    return brentq(lambda apr: amortization.payment(1, apr, term) - payment, rate, 1200 * payment + 1, xtol=1e-4)
