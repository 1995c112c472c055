"""A portfolio as sentences, tables and charts, for the command and the pages alike."""

from typing import Any

import numpy as np
import polars as pl

from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.portfolio import simulation
from loanforest.lending.portfolio.schemas import Portfolio, Summary
from loanforest.lending.portfolio.simulation import Scenarios
from loanforest.lending.reporting import reports
from loanforest.lending.reporting.charts import Chart, Section, Series, Table, band, series

SCENARIOS = {
    "independent": "Defaults independent",
    "correlated": "Defaults move together",
    "recession": "A recession begins now",
}
SCENARIO_NOTE = (
    "The range and the chance of loss let defaults move together with the economy (a correlation of "
    f"{simulation.CORRELATION}). In the recession, defaults run at {simulation.RECESSION_HAZARD:g} times their usual "
    f"rate for {simulation.RECESSION_MONTHS} months. Both are assumptions."
)
_TREES_DRAWN = 40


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


def perspective(summary: Summary) -> str:
    """The return in dollars, and what to set it against."""
    expected, fading = summary["expected_return"], summary["return_if_edge_fades"]
    words = (
        f"The expected return comes to about ${expected * summary['invested']:,.0f} a year. Without choosing, an equal "
        f"sum in every listing would be expected to return {summary['return_of_every_listing']:z.1%}."
    )
    if fading < expected - 0.001:
        words += (
            f" If rates and borrowers have drifted from the model's data, expect nearer {fading:z.1%} from the picks."
        )
    return words


def headline(summary: Summary) -> list[str]:
    figures = (
        f"${summary['invested']:,.0f} in {summary['loans']:,} of {summary['listings']:,} listings. Expected net "
        f"return: {summary['expected_return']:.1%} a year, and from {summary['low']:z.1%} to {summary['high']:z.1%} "
        f"nine times in ten. Chance of loss: {chance(summary['loss_probability'])}."
    )
    source = [f"From {summary['model']['description']}.", *[reports.SYNTHETIC] * summary["model"]["synthetic"]]
    return [figures, perspective(summary), *summary["warnings"], *source]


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


def mean_and_band(surviving: Floats, name: str, band_name: str) -> list[Series]:
    ages = range(surviving.shape[1])
    return [series(name, ages, surviving.mean(axis=0)), band(band_name, ages, *np.quantile(surviving, [0.05, 0.95], 0))]


def tree_lines(surviving: Floats) -> list[Series]:
    trees = [series("Single trees", range(len(curve)), curve, "faint") for curve in surviving[:_TREES_DRAWN]]
    return [*mean_and_band(surviving, "All trees", "Nine trees in ten"), *trees]
