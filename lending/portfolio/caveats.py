"""What an investor should know before believing a portfolio's figures."""

import polars as pl

from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features
from loanforest.lending.portfolio.schemas import Order, Summary
from loanforest.lending.tasks import scoring
from loanforest.lending.tasks.survival.model import SurvivalModel

ENOUGH_LOANS = 100  # from about here, the economy moves a portfolio's return more than its own luck does


def about_caution(model: SurvivalModel, picked: pl.DataFrame, summary: Summary) -> list[str]:
    tests = (test.sum().alias(why) for test, why in model.caution.reasons(picked.columns))
    counts = picked.select(tests).row(0, named=True)
    reasons = [f"{_some(count, len(picked))} {why}" for why, count in counts.items() if count]
    if not reasons:
        return []
    return [
        f"This is a cautious figure, marked down from {summary['return_if_like_training']:.1%}. Of the picks, "
        f"{'; '.join(reasons)}. Rates and borrowers drift, so such loans are assumed to keep only a third of "
        "their lead over the average loan, and to earn a point less besides."
    ]


def _some(count: int, total: int) -> str:
    return "one is" if count == 1 else "all are" if count == total else f"{count:,} are"


def about_size(order: Order, summary: Summary) -> list[str]:
    warnings, loans = [], summary["loans"]
    if order.notes_in(order.budget) < ENOUGH_LOANS:
        warnings.append(
            f"This budget is too small to diversify: with {loans:,} {'loan' if loans == 1 else 'loans'}, a default or "
            f"two decides the result. {ENOUGH_LOANS} loans would take ${ENOUGH_LOANS * order.note:,.0f}."
        )
    elif loans < ENOUGH_LOANS:
        warnings.append(
            f"Only {loans:,} of these listings could be bought, too few to diversify well. Spread the budget over "
            f"later listings until it holds {ENOUGH_LOANS} loans."
        )
    elif loans > summary["listings"] / 2:
        warnings.append(
            "This budget buys most of the listings, so it gains little by choosing. Give it more listings to "
            "choose from, or a larger note."
        )
    if (left := order.budget - summary["invested"]) >= order.note:
        warnings.append(
            f"${left:,.0f} is not invested: the loans worth buying have no more left to fund, or a cap stops them. The "
            "returns are on the money invested."
        )
    return warnings


def about_file(model: SurvivalModel, listings: pl.DataFrame, unscored: int, repeats: int) -> list[str]:
    warnings = []
    if unscored:
        warnings.append(f"Listings passed over for want of an amount, term, income or rate: {unscored:,}.")
    if repeats:
        warnings.append(f"Listings passed over because they repeat another's id: {repeats:,}.")
    absent = scoring.absent_columns(model, listings.columns)
    if lacking := [
        features.label(LENDING_CLUB, name).lower() for name in model.familiar.usually_known if name in absent
    ]:
        warnings.append(f"The scores are less sure, as the listings lack: {', '.join(lacking)}.")
    if "status" in listings.columns and listings["status"].is_not_null().any():
        warnings.append("These loans have already been issued. They are scored as they stood when listed.")
    return warnings
