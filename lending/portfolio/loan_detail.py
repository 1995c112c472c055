"""One listing in depth, or a few side by side: its curve, what moves it, and what the model read."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from loanforest.lending.cashflows.amortization import LONGEST_TERM, Floats
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features
from loanforest.lending.portfolio import construction
from loanforest.lending.portfolio.display import loan_name, mean_and_band, survival_chart, tree_lines
from loanforest.lending.reporting.charts import Chart, Table, series
from loanforest.lending.tasks.survival.model import SurvivalModel
from loanforest.lending.tasks.survival.projection import Risks
from loanforest.models.columns import COLUMNS, SUB_GRADES, Type

_REASONS = 8


@dataclass(frozen=True)
class Loan:
    """One listing in depth."""

    facts: dict[str, Any]  # its row of `construction.rank`
    inputs: dict[str, str]  # what the model read, by label
    effects: dict[str, float]  # the factor by which each of those moves its default hazard
    surviving: Floats  # trees by months: the chance of not having defaulted
    prepay_probability: float
    curve_sd: float
    tree_sd: float
    unlike: list[str]  # why its return is the cautious one
    gaps: str | None

    @property
    def name(self) -> str:
        return loan_name(self.facts)


def examine(model: SurvivalModel, listings: pl.DataFrame, row: int) -> Loan | None:
    """`row` counts from 1. None if there is no such listing, or it cannot be scored."""
    listing = model.unemployment.add_to(listings.slice(row - 1, 1)) if 1 <= row <= len(listings) else None
    needed = [name for name in model.required if name != "dti"]
    if listing is None or any(name not in listing or listing[name].has_nulls() for name in needed):
        return None
    facts = construction.rank(model, listing).row(0, named=True) | {"row": row}
    names, risks = model.forecaster.encoder.features, model.forecaster.risks(listing)
    values = features.values(LENDING_CLUB, listing, names).row(0, named=True)
    labels, term = [features.label(LENDING_CLUB, name) for name in names], min(max(facts["term"], 1), LONGEST_TERM)
    outlook, curves = risks.outlook(), _tree_by_tree(risks).curves()
    return Loan(
        facts,
        inputs={label: _in_words(name, values[name]) for name, label in zip(names, labels, strict=True)},
        effects=dict(zip(labels, np.exp(model.forecaster.effects(listing)[0]).tolist(), strict=True)),
        surviving=1 - curves.default.cumsum(axis=1)[:, : term + 1],
        prepay_probability=float(curves.prepay[:, :term].sum(axis=1).mean()),
        curve_sd=float(np.sqrt(outlook.curve_variance[0])),
        tree_sd=float(np.sqrt(outlook.tree_variance[0])),
        unlike=[why for test, why in model.caution.reasons(listing.columns) if listing.select(test).item()],
        gaps=model.familiar.notes(listing).item(),
    )


def _tree_by_tree(one: Risks) -> Risks:
    """One loan's trees as so many loans."""
    return replace(one[np.zeros(one.default_levels.shape[1], dtype=int)], default_levels=one.default_levels.T)


def _in_words(name: str, value: Any) -> str:
    if value is None:
        return "none on record" if name.startswith("months_since") else "unknown"
    if isinstance(value, str):
        return value.replace("_", " ")
    if name == "sub_grade":
        return SUB_GRADES[int(value) - 1]
    if name == "term":
        return f"{value:.0f} months"
    if name.endswith("_to_income"):
        return f"{value:.0%}"
    kind = COLUMNS[name].type if name in COLUMNS else Type.PERCENT if name == "state_unemployment" else Type.COUNT
    words = {Type.MONEY: f"${value:,.0f}", Type.PERCENT: f"{value:.4g}%", Type.FLAG: "yes" if value else "no"}
    return words.get(kind, f"{value:,.0f}")


def curve_chart(loan: Loan) -> Chart:
    return survival_chart(
        "Its survival curve", tree_lines(loan.surviving), "The narrower the band, the more the trees agree."
    )


def comparison_chart(loans: list[Loan]) -> Chart:
    lines = [line for loan in loans for line in mean_and_band(loan.surviving, loan.name, loan.name)]
    return survival_chart("Their survival curves", lines, "Each band holds nine trees in ten.")


def reasons_chart(loan: Loan) -> Chart:
    strongest = sorted(loan.effects, key=lambda label: -abs(np.log(loan.effects[label])))[:_REASONS]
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


def _known(label: str, parts: list[dict[str, str]]) -> bool:
    return any(part[label] != "unknown" for part in parts)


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
            rows=[[label, *(part[label] for part in parts)] for label in parts[0] if _known(label, parts)],
        )
        for title, parts in (("The forecast", forecasts), ("The listing", [loan.inputs for loan in loans]))
    ]
