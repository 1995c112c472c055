"""A portfolio and its loans as tables and charts, for the command and the pages alike."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from lending import features, reports
from lending.amortization import LONGEST_TERM, Floats
from lending.charts import Chart, Section, Series, Table, band, series
from lending.investing import portfolio, simulation
from lending.investing.outlook import Risks
from lending.investing.portfolio import Portfolio, Summary
from lending.investing.simulation import Scenarios
from lending.tasks.survival import SurvivalModel
from models.columns import COLUMNS, SUB_GRADES, Type

SCENARIOS = {
    "independent": "Defaults independent",
    "correlated": "Defaults move together",
    "recession": "A recession begins now",
}
SCENARIO_NOTE = (
    "The range and the chance of loss let defaults move together with the economy (a correlation of "
    f"{simulation.CORRELATION}). The recession multiplies the default hazard by {simulation.RECESSION_HAZARD:g} for "
    f"{simulation.RECESSION_MONTHS} months. Both are assumptions."
)
_TREES_DRAWN = 40
_REASONS = 8


def chance(probability: float) -> str:
    """The simulation rests on assumptions, and cannot tell a small chance from none."""
    return "<0.5%" if probability < 0.005 else f"{probability:.1%}" if probability < 0.1 else f"{probability:.0%}"


def loan_name(loan: dict[str, Any]) -> str:
    return f"Loan {loan['id'][:24]}" if loan["id"] else f"Row {loan['row']}"


def scenario_table(summary: Summary) -> Table:
    rows = [
        [
            SCENARIOS[name],
            f"{each['mean']:z.1%}",
            f"{each['low']:z.1%} to {each['high']:z.1%}",
            chance(each["loss_probability"]),
        ]
        for name, each in summary["scenarios"].items()
    ]
    return Table(title="", columns=["Scenario", "Mean", "Nine times in ten", "Chance of loss"], rows=rows)


def scenario_chart(draws: Scenarios) -> Chart:
    low, high = np.quantile(np.concatenate(draws), [0.003, 1])
    step = 0.05 if high - low < 0.35 else 0.25  # round ends give the axis round ticks
    grid = np.linspace(np.floor(low / step) * step, np.ceil(high / step) * step, 61).round(6)
    lines = [
        series(SCENARIOS[name], grid, np.searchsorted(np.sort(each), grid, side="right") / len(each))
        for name, each in draws._asdict().items()
    ]
    return Chart(
        title="How the return could turn out",
        x_label="Annual net return",
        y_label="Chance of this or less",
        x_format="percent",
        y_format="percent",
        series=lines,
        caption="Simulated from each pick's curve. A line's height at 0% is the chance of a loss.",
    )


def mix_chart(picks: pl.DataFrame) -> Chart:
    sums = picks.group_by(pl.col("grade").fill_null("Unknown"), "term").agg(pl.col("invest").sum())
    wide = sums.sort("term").pivot("term", index="grade").fill_null(0).sort("grade")
    return Chart(
        title="Where the money goes",
        x_label="Grade",
        y_label="Invested",
        x_format="text",
        y_format="dollars",
        series=[series(f"{term} months", wide["grade"], wide[term], "bar") for term in wide.columns[1:]],
        stacked=True,
        caption="Picking starts with safe loans, and adds riskier ones once there are enough to carry them.",
    )


def headline(summary: Summary) -> list[str]:
    figures = (
        f"${summary['invested']:,.0f} in {summary['loans']:,} of {summary['listings']:,} listings. Expected net "
        f"return: {summary['expected_return']:.1%} a year, and from {summary['low']:z.1%} to {summary['high']:z.1%} "
        f"nine times in ten. Chance of loss: {chance(summary['loss_probability'])}."
    )
    source = [f"From {summary['model']['description']}.", *[reports.SYNTHETIC] * summary["model"]["synthetic"]]
    return [figures, *summary["warnings"], *source]


def sections(result: Portfolio, most: int = 200) -> list[Section]:
    """The command's answer. The summary comes last, where a terminal leaves it on view."""
    summary, picks = result.summary, result.picks
    rows = [
        [
            *(loan_name(loan), str(loan["rank"]), f"${loan['invest']:,.10g}", loan["sub_grade"] or loan["grade"] or ""),
            *(str(loan["term"]), f"{loan['rate']:.2f}%", f"{loan['default_probability']:.1%}"),
            *(f"{loan['expected_return']:.1%}", loan["tier"] + ", wildcard" * loan["wildcard"]),
        ]
        for loan in picks.head(most).iter_rows(named=True)
    ]
    columns = ["Listing", "Rank", "Invest", "Grade", "Term", "Rate", "Default", "Return", "Tier"]
    more = [f"These are the first {most}. --csv gives them all."] if len(picks) > most else []
    return [
        Section(title="Picks", text=more, tables=[Table(title="", columns=columns, rows=rows)]),
        Section(title="Scenarios", text=[SCENARIO_NOTE], tables=[scenario_table(summary)]),
        Section(title="Portfolio", text=headline(summary)),
    ]


@dataclass(frozen=True)
class Loan:
    """One listing in depth."""

    facts: dict[str, Any]  # its row of `portfolio.rank`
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
    facts = portfolio.rank(model, listing).row(0, named=True) | {"row": row}
    names, risks = model.forecaster.encoder.features, model.forecaster.risks(listing)
    values = features.values(listing, names).row(0, named=True)
    labels, term = [features.label(name) for name in names], min(max(facts["term"], 1), LONGEST_TERM)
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
    if name == "grade_index":
        return SUB_GRADES[int(value) - 1]
    if name == "term":
        return f"{value:.0f} months"
    if name.endswith("_to_income"):
        return f"{value:.0%}"
    kind = COLUMNS[name].type if name in COLUMNS else Type.PERCENT if name == "state_unemployment" else Type.COUNT
    words = {Type.MONEY: f"${value:,.0f}", Type.PERCENT: f"{value:.4g}%", Type.FLAG: "yes" if value else "no"}
    return words.get(kind, f"{value:,.0f}")


def survival_chart(title: str, lines: list[Series], caption: str) -> Chart:
    return Chart(
        title=title,
        x_label="Months since issue",
        y_label="Chance of no default yet",
        x_format="integer",
        y_format="percent",
        series=lines,
        caption=caption,
    )


def _mean_and_band(surviving: Floats, name: str, band_name: str) -> list[Series]:
    ages = range(surviving.shape[1])
    return [series(name, ages, surviving.mean(axis=0)), band(band_name, ages, *np.quantile(surviving, [0.05, 0.95], 0))]


def tree_lines(surviving: Floats) -> list[Series]:
    trees = [series("Single trees", range(len(curve)), curve, "faint") for curve in surviving[:_TREES_DRAWN]]
    return [*_mean_and_band(surviving, "All trees", "Nine trees in ten"), *trees]


def curve_chart(loan: Loan) -> Chart:
    return survival_chart(
        "Its survival curve", tree_lines(loan.surviving), "The narrower the band, the more the trees agree."
    )


def comparison_chart(loans: list[Loan]) -> Chart:
    lines = [line for loan in loans for line in _mean_and_band(loan.surviving, loan.name, loan.name)]
    return survival_chart("Their survival curves", lines, "Each band holds nine trees in ten.")


def reasons_chart(loan: Loan) -> Chart:
    strongest = sorted(loan.effects, key=lambda label: -abs(np.log(loan.effects[label])))[:_REASONS]
    labels, changes = (
        [f"{label}: {loan.inputs[label]}" for label in strongest],
        [loan.effects[k] - 1 for k in strongest],
    )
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
