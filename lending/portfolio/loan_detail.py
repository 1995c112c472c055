"""One listing in depth, or a few side by side: its curve, what moves it, and what the model read."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.lendingclub import unemployment
from loanforest.lending.modelling import features
from loanforest.lending.portfolio.display import loan_name, mean_and_band, survival_chart, tree_lines
from loanforest.lending.portfolio.listings import rank
from loanforest.lending.profile import Profile, Type
from loanforest.lending.reporting.charts import Chart, Table, series
from loanforest.lending.reporting.money import money
from loanforest.lending.tasks import scoring
from loanforest.lending.tasks.survival import haircut
from loanforest.lending.tasks.survival.model import SurvivalModel
from loanforest.lending.tasks.survival.projection import Hazards

UNKNOWN = "unknown"
_REASONS = 8


@dataclass(frozen=True)
class Loan:
    """One listing in depth."""

    facts: dict[str, Any]  # its row of `listings.rank`
    inputs: dict[str, str]  # what the model read, by label
    effects: dict[str, float]  # the factor by which each of those moves its default hazard
    surviving: Floats  # trees by months: the chance of not having defaulted
    prepay_probability: float
    curve_sd: float
    tree_sd: float
    unlike: list[str]  # why its return is the cautious one
    undated: bool
    gaps: str | None

    @property
    def name(self) -> str:
        return loan_name(self.facts)


def examine(model: SurvivalModel, listings: pl.DataFrame, row: int) -> Loan | None:
    """`row` counts from 1. None if there is no such listing, or it cannot be scored."""
    profile, listing = model.profile, model.prepare(listings.slice(row - 1, 1)) if 1 <= row <= len(listings) else None
    if listing is None or any(name not in listing or listing[name].has_nulls() for name in scoring.needed(model)):
        return None
    facts = rank(model, listing).row(0, named=True) | {"row": row}
    names, hazards = model.hazard_model.encoder.features, model.hazard_model.hazards(listing)
    labels = _labels(profile, names)
    projection, curves = hazards.project(), _tree_by_tree(hazards).curves()
    return Loan(
        facts,
        inputs={label: _in_words(profile, listing, name) for name, label in zip(names, labels, strict=True)},
        effects=dict(zip(labels, np.exp(model.hazard_model.effects(listing)[0]).tolist(), strict=True)),
        surviving=1 - curves.default.cumsum(axis=1),
        prepay_probability=float(curves.prepay[:, :-1].sum(axis=1).mean()),
        curve_sd=float(np.sqrt(projection.curve_variance[0])),
        tree_sd=float(np.sqrt(projection.tree_variance[0])),
        unlike=[cause.name for cause in haircut.causes(model.domain, listing) if cause.item()],
        undated=haircut.has_undated(model.domain, listing),
        gaps=model.domain.notes(listing).item(),
    )


def _labels(profile: Profile, names: list[str]) -> list[str]:
    """Two inputs may have been given one label."""
    labels = [features.label(profile, name) for name in names]
    return [label if labels.count(label) == 1 else name for name, label in zip(names, labels, strict=True)]


def _tree_by_tree(one: Hazards) -> Hazards:
    """One loan's trees as so many loans."""
    return replace(one[np.zeros(one.default_levels.shape[1], dtype=int)], default_levels=one.default_levels.T)


def _in_words(profile: Profile, listing: pl.DataFrame, name: str) -> str:
    column = profile.columns.get(name)
    value = listing[name].item() if name in listing else features.values(profile, listing, [name]).item()
    if value is None:
        return "none on record" if name in listing and column and column.blank_means_none else UNKNOWN
    if isinstance(value, str):
        return value.replace("_", " ")
    if column and column.role == "term":
        return f"{value} months"
    match Type.PERCENT if name == unemployment.FEATURE else profile.variable(name).type:
        case Type.MONEY:
            return money(value, profile.currency)
        case Type.PERCENT:
            return f"{value:.4g}%"
        case Type.FLAG:
            return "yes" if value else "no"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def curve_chart(loan: Loan) -> Chart:
    return survival_chart(
        "Its survival curve", tree_lines(loan.surviving), "The narrower the band, the more the trees agree."
    )


def comparison_chart(loans: list[Loan]) -> Chart:
    lines = [line for loan in loans for line in mean_and_band(loan.surviving, loan.name, loan.name)]
    return survival_chart("Their survival curves", lines, "Each band holds nine trees in ten.")


def reasons_chart(loan: Loan) -> Chart:
    known = [label for label in loan.effects if loan.inputs[label] != UNKNOWN]
    strongest = sorted(known, key=lambda label: -abs(np.log(loan.effects[label])))[:_REASONS]
    labels = [f"{label}: {loan.inputs[label]}" for label in strongest]
    changes = [loan.effects[label] - 1 for label in strongest]
    return Chart(
        title="Why it scores as it does",
        x_label="Input",
        y_label="Change in the risk of default",
        x_format="text",
        y_format="percent",
        series=[
            series("Lowers the risk", labels, [change if change <= 0 else None for change in changes], "bar"),
            series("Raises the risk", labels, [change if change > 0 else None for change in changes], "bar"),
        ],
        horizontal=True,
        stacked=True,
        caption="The strongest effects, against a typical loan. The score is the interest less what this risk costs.",
    )


def details_tables(loans: list[Loan]) -> list[Table]:
    """The forecast and the listing, with a column for each loan."""
    forecasts = [
        {
            "Expected net return": f"{loan.facts['expected_return']:z.1%}" + " (cautious)" * loan.facts["cautious"],
            "Score, before correction": f"{loan.facts['score']:z.1%}",
            "Tier": loan.facts["tier"],
            "Chance of default": f"{loan.facts['default_probability']:.1%}",
            "Chance of early repayment": f"{loan.prepay_probability:.1%}",
            "Total return, before correction": f"{loan.facts['total_return']:z.1%}",
            "Its standard deviation": f"{loan.facts['return_sd']:.1%}",
            "From the curve's own risk": f"{loan.curve_sd:.1%}",
            "From the trees' disagreement": f"{loan.tree_sd:.1%}",
            "Wildcard": "yes" if loan.facts["wildcard"] else "no",
        }
        for loan in loans
    ]
    return [
        Table(
            title=title,
            columns=["", *(loan.name for loan in loans)],
            rows=[[label, *(part[label] for part in parts)] for label in parts[0]],
        )
        for title, parts in (("The forecast", forecasts), ("The listing", [loan.inputs for loan in loans]))
    ]
