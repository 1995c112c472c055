"""What an investor should know before believing a portfolio's figures."""

import polars as pl

from loanforest.lending.modelling import features
from loanforest.lending.portfolio.schemas import Order, Summary
from loanforest.lending.reporting.money import money
from loanforest.lending.tasks import scoring
from loanforest.lending.tasks.survival import haircut
from loanforest.lending.tasks.survival.model import SurvivalModel

ENOUGH_LOANS = 100  # from about here, the economy moves a portfolio's return more than its own luck does


def about_haircut(model: SurvivalModel, picked: pl.DataFrame, summary: Summary) -> list[str]:
    counts = haircut.causes(model.domain, picked).sum().row(0, named=True)
    reasons = [f"{_some(count, len(picked))} {why}" for why, count in counts.items() if count]
    if not reasons:
        return []
    before, after = f"{summary.return_if_like_training:z.1%}", f"{summary.expected_return:z.1%}"
    effect = f"That marks the return down from {before}." if before != after else "That barely moves the return."
    undated = " A listing without a date is taken to be of today." * haircut.has_undated(model.domain, picked)
    return [
        f"Of the picks, {'; '.join(reasons)}.{undated} Rates and borrowers drift, so such loans are assumed to keep "
        f"only a third of their lead over the average loan, and to earn a point less besides. {effect}"
    ]


def _some(count: int, total: int) -> str:
    return "one is" if count == 1 else "all are" if count == total else f"{count:,} are"


def about_size(order: Order, summary: Summary) -> list[str]:
    loans, capped = summary.loans, bool(order.max_grade_percent or order.max_state_percent)
    if order.notes_in(order.budget) < ENOUGH_LOANS:
        return [
            f"This budget is too small to diversify: with {loans:,} {'loan' if loans == 1 else 'loans'}, a default or "
            f"two decides the result. {ENOUGH_LOANS} loans would take "
            f"{money(ENOUGH_LOANS * order.note, summary.currency)}."
        ]
    if loans < ENOUGH_LOANS:
        return [
            f"Only {loans:,} of these listings could be bought{' within the caps' * capped}, too few to diversify "
            f"well. Spread the budget over later listings until it holds {ENOUGH_LOANS} loans."
        ]
    if loans > summary.listings / 2:
        return [
            "This budget buys most of the listings, so it gains little by choosing. Give it more listings to "
            "choose from, or a larger note."
        ]
    return []


def about_idle_money(order: Order, summary: Summary, binding: list[list[str]]) -> list[str]:
    """Lifting any one of the sets of caps in `binding` would invest more."""
    if order.notes_in(left := round(order.budget - summary.invested, 2)) < 1:
        return []
    cause = "the loans worth buying have no more left to fund"
    if binding:
        choices = (" and ".join(f"the cap for a {word}" for word in caps) for caps in binding)
        cause = f"no more fits unless you raise {', or '.join(choices)}"
    return [f"{money(left, summary.currency, None)} is not invested: {cause}. The returns are on the money invested."]


def about_file(model: SurvivalModel, listings: pl.DataFrame, ranked: pl.DataFrame) -> list[str]:
    def labels(names: list[str]) -> str:
        return ", ".join(features.label(model.profile, name).lower() for name in names)

    warnings = []
    if unscored := ranked["score"].null_count():
        blank = [name for name in scoring.needed(model) if listings[name].has_nulls()]
        warnings.append(f"Listings passed over for want of a value ({labels(blank)}): {unscored:,}.")
    if repeats := ranked["repeats_row"].count():
        warnings.append(f"Listings passed over because the file repeats them: {repeats:,}. The last copy is believed.")
    absent = scoring.absent_columns(model, listings.columns)
    if lacking := [name for name in model.domain.usually_known if name in absent]:
        warnings.append(f"The picks were chosen without what the listings lack: {labels(lacking)}.")
    if model.profile.by_role(listings, "status").to_series().count():
        warnings.append("These loans have already been issued. They are scored as they stood when listed.")
    return warnings
