"""A portfolio as sentences, tables and charts, for the command and the pages alike."""

from typing import Any

import numpy as np
import polars as pl

from loanforest.lending.cashflows import scenarios
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.portfolio import simulation
from loanforest.lending.portfolio.schemas import Portfolio, Summary, region_word
from loanforest.lending.profile import Profile
from loanforest.lending.reporting import reports
from loanforest.lending.reporting.charts import Chart, Section, Series, Table, band, series
from loanforest.lending.reporting.money import money

SCENARIOS = {
    "independent": "Defaults independent",
    "correlated": "Defaults move together",
    "recession": "A recession begins now",
}
TREES = (
    "The model is a forest of decision trees. Each tree learned from its own random draw of past loans and gives its "
    "own forecast, and the answer is their average."
)
_TREES_DRAWN = 40
_LONGEST_ID = 36  # a UUID's length
_MAX_TERM_SERIES = 6


def scenario_note(profile: Profile) -> str:
    recession = scenarios.recession(profile)
    change = recession.recovery_change
    recoveries = f", and recoveries {'rise' if change > 0 else 'fall'} by {abs(100 * change):g} points" * bool(change)
    return (
        "The range and the chance of loss let defaults move together with the economy (a correlation of "
        f"{simulation.CORRELATION}). In the recession, defaults run at {recession.default_multiplier:g} times their "
        f"usual rate for {recession.months} months{recoveries}. Both are assumptions."
    )


def chance(probability: float) -> str:
    """The simulation rests on assumptions, and cannot tell a small chance from none."""
    return "<0.5%" if probability < 0.005 else f"{probability:.1%}" if probability < 0.1 else f"{probability:.0%}"


def loan_name(loan: dict[str, Any]) -> str:
    if not (name := loan["id"]):
        return f"Row {loan['row']}"
    half = _LONGEST_ID // 3
    return f"Loan {name}" if len(name) <= _LONGEST_ID else f"Loan {name[:half]}…{name[-half:]} (row {loan['row']})"


def scenario_table(summary: Summary) -> Table:
    rows = [
        [
            SCENARIOS[name],
            f"{each['mean']:z.1%}",
            f"{each['low']:z.1%} to {each['high']:z.1%}",
            chance(each["loss_probability"]),
        ]
        for name, each in summary.scenarios.items()
    ]
    return Table(title="", columns=["Scenario", "Mean", "Nine times in ten", "Chance of loss"], rows=rows)


def scenario_chart(draws: dict[str, Floats]) -> Chart:
    low, high = np.quantile(np.concatenate(list(draws.values())), [0.003, 1])
    step = 0.05 if high - low < 0.35 else 0.1 if high - low < 0.8 else 0.25  # round ends give the axis round ticks
    grid = np.linspace(np.floor(low / step) * step, np.floor(high / step + 1) * step, 61).round(6)
    lines = [
        series(SCENARIOS[name], grid, np.searchsorted(np.sort(each), grid, side="right") / len(each))
        for name, each in draws.items()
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


def mix_chart(result: Portfolio) -> Chart:
    """By grade and term or, without grades, by term alone."""
    picks, terms = result.picks, sorted(result.picks["term"].unique())
    term, graded = pl.format("{} months", "term"), picks["grade"].count() > 0
    by_term = graded and len(terms) <= _MAX_TERM_SERIES
    bar, stack = pl.col("grade").fill_null("Unknown") if graded else term, term if by_term else pl.lit("Invested")
    grouped = picks.with_columns(bar=bar, stack=stack).group_by("bar", "stack").agg(pl.sum("invest"))
    sums = {(bar, stack): total for bar, stack, total in grouped.iter_rows()}
    term_names = [f"{term} months" for term in terms]
    order = [*result.profile.group_names, *sorted(set(grouped["bar"]))] if graded else term_names
    bars = [name for name in dict.fromkeys(order) if name in grouped["bar"]]
    stacks = term_names if by_term else ["Invested"]
    return Chart(
        title="Where the money goes",
        x_label="Grade" if graded else "Term",
        y_label="Invested",
        x_format="text",
        y_format="money",
        currency=result.profile.currency,
        series=[series(name, bars, [sums.get((bar, name), 0) for bar in bars], "bar") for name in stacks],
        stacked=True,
        caption="Picking starts with safe loans, and adds riskier ones once there are enough to carry them.",
    )


def perspective(summary: Summary) -> str:
    """The return in money, and what to set it against."""
    expected, fading = summary.expected_return, summary.return_if_edge_fades
    words = (
        f"The expected return comes to about {money(expected * summary.invested, summary.currency)} a year. Without "
        f"choosing, an equal sum in every listing would be expected to return {summary.return_of_every_listing:z.1%}."
    )
    if fading < expected - 0.001:
        words += f" Should rates and borrowers drift from the model's data, the picks could earn nearer {fading:z.1%}."
    return words


def headline(summary: Summary) -> list[str]:
    figures = (
        f"{money(summary.invested, summary.currency, None)} in {summary.loans:,} of {summary.listings:,} listings. "
        f"Expected net return: {summary.expected_return:z.1%} a year, and from {summary.low:z.1%} to "
        f"{summary.high:z.1%} nine times in ten. Chance of loss: {chance(summary.loss_probability)}."
    )
    source = [f"From {summary.model['description']}.", *[reports.SYNTHETIC] * summary.model["synthetic"]]
    return [figures, perspective(summary), *summary.warnings, *source]


def descriptions(result: Portfolio) -> dict[str, pl.Expr]:
    """Those of a listing's grade, region and purpose that the file gives, by heading."""
    columns = {
        "Grade": pl.coalesce("sub_grade", "grade"),
        region_word(result.profile).capitalize(): pl.col("state"),
        "Purpose": pl.col("purpose").str.replace_all("_", " "),
    }
    return {name: value for name, value in columns.items() if result.ranked.select(value.count()).item()}


def sections(result: Portfolio, limit: int = 200) -> list[Section]:
    """The command's answer. The summary comes last, where a terminal leaves it on view."""
    summary, picks = result.summary, result.picks
    described = {name: value.fill_null("") for name, value in descriptions(result).items() if name != "Purpose"}
    rows = [
        [
            *(loan_name(loan), str(loan["rank"]), money(loan["invest"], summary.currency, None)),
            *(loan[f"_{name}"] for name in described),
            *(str(loan["term"]), f"{loan['rate']:.2f}%", f"{loan['default_probability']:.1%}"),
            *(f"{loan['expected_return']:z.1%}", loan["tier"] + ", wildcard" * loan["wildcard"]),
        ]
        for loan in picks.head(limit).with_columns(v.alias(f"_{n}") for n, v in described.items()).iter_rows(named=True)
    ]
    columns = ["Listing", "Rank", "Invest", *described, "Term", "Rate", "Default", "Return", "Tier"]
    more = [f"These are the first {limit}. --csv gives them all."] if len(picks) > limit else []
    return [
        Section(title="Picks", text=more, tables=[Table(title="", columns=columns, rows=rows)]),
        Section(title="Scenarios", text=[scenario_note(result.profile)], tables=[scenario_table(summary)]),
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
