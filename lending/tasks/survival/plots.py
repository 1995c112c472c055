"""The portfolio study's figures, drawn from any loans. They hold aggregates only, since saved models carry them."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
import scipy
from numpy.typing import NDArray

import ml
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import CENSORED, DEFAULTED, PREPAID, Histories, Ints
from loanforest.lending.cashflows.returns import Basket
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling import features
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.months import month_name
from loanforest.lending.reporting.charts import Chart, Section, Series, Table, series
from loanforest.lending.tasks.survival import ranking
from loanforest.lending.tasks.survival.projection import Outlook
from loanforest.models.columns import GRADES, SUB_GRADES

_LEAST_IN_A_GRADE = 50
_SIMULATIONS = 100
_MOST_SIMULATED = 5_000
_LEAST_IN_A_DOT = 5
_BOUNDARY_SIZES = (25, 100, 400)
_INCLUSIVENESS = (0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)

Grades = dict[str, NDArray[np.bool_]]


def by_grade(grade: pl.Series) -> Grades:
    rows = {name: grade.eq_missing(name).to_numpy() for name in GRADES}
    return {f"Grade {name}": each for name, each in rows.items() if each.sum() >= _LEAST_IN_A_GRADE}


def incidence(loans: Histories) -> Floats:
    """The Aalen-Johansen chance of defaulting (row 0) and of prepaying (row 1) in each month from 1 on."""
    size = loans.watched.max() + 1
    at_risk = np.bincount(loans.months, minlength=size)[::-1].cumsum()[::-1]
    endings = [np.bincount(loans.months, loans.ending == ending, size) for ending in (DEFAULTED, PREPAID)]
    hazards = np.array(endings) / np.maximum(at_risk, 1)
    return hazards[:, 1:] * np.cumprod(1 - hazards.sum(axis=0))[:-1]


def grades_section(loans: Histories, grades: Grades) -> Section:
    groups = {name: loans[rows] for name, rows in grades.items()} or {"Every loan": loans}
    curves, densities, rows, largest = [], [], [], max(map(len, groups.values()))
    for name, group in groups.items():
        surviving = 1 - np.r_[0, incidence(group)[0].cumsum()]
        curves.append(series(name, range(len(surviving)), surviving))
        if len(group) >= largest / 20:  # a small grade's wide curve would squeeze the others to lines
            densities += _density(name, _simulated_returns(group), Basket.of(group).managed())
    for name, group in (groups | {"Every loan": loans}).items():
        basket = Basket.of(group)
        shares = incidence(group)[0].sum(), basket.static(), basket.managed(), basket.managed(net=True)
        rows.append([name, f"{len(group):,}", f"{group.rate.mean():.2f}%", *(f"{share:.2%}" for share in shares)])
    columns = ["Grade", "Loans", "Mean rate", "Defaulted", "Static", "Managed", "Managed, net"]
    return Section(
        title="Survival and returns by grade",
        text=[
            f"The {loans.term[0]}-month loans within the credit policy. The static return leaves payments as cash, and "
            "the managed return reinvests them in like loans. Both are annual, and gross unless marked. Recoveries can "
            "lift net above gross."
        ],
        tables=[Table(title="", columns=columns, rows=rows)],
        charts=[
            Chart(
                title="Survival curves by grade",
                x_label="Months since issue",
                y_label="Share not defaulted",
                x_format="integer",
                y_format="percent",
                series=curves,
                caption="A loan repaid early counts as one that did not default.",
            ),
            Chart(
                title="Simulated and historical returns",
                x_label="Managed gross return",
                y_label="Density, as a share of its peak",
                x_format="percent",
                y_format="percent",
                series=densities,
                caption="Portfolios drawn from each grade's curve and rates alone. The dots are what was really "
                "earned: near the peak, the curve tells the whole story.",
            ),
        ],
    )


def _simulated_returns(loans: Histories) -> Floats:
    random, chances = np.random.default_rng(0), incidence(loans)
    horizon, size = chances.shape[1], min(len(loans), _MOST_SIMULATED)
    months = np.r_[np.tile(np.arange(1, horizon + 1), 2), horizon].astype(np.int32)
    endings = np.repeat([DEFAULTED, PREPAID, CENSORED], [horizon, horizon, 1]).astype(np.int32)
    template = replace(loans[:size], watched=np.full(size, horizon, np.int32))
    returns = np.empty(_SIMULATIONS)
    for trial in range(_SIMULATIONS):
        drawn = np.searchsorted(chances.cumsum(), random.random(size))
        made = replace(template, rate=random.choice(loans.rate, size), months=months[drawn], ending=endings[drawn])
        returns[trial] = Basket.of(made, batches=1).managed()
    return returns


def _density(name: str, draws: Floats, historical: float) -> list[Series]:
    if draws.std() < 1e-9:
        return [series(name, [historical], [1], "marker")]
    density = scipy.stats.gaussian_kde(draws, bw_method=0.6)
    grid = draws.mean() + draws.std() * np.linspace(-3.5, 3.5, 29)
    peak = density(np.r_[grid, historical]).max()
    return [series(name, grid, density(grid) / peak), series(name, [historical], density(historical) / peak, "marker")]


def selection_section(loans: Histories, grades: Grades, outlook: Outlook) -> Section:
    """`outlook` must be out of bag."""
    sd = outlook.total_sd
    reach = np.array([0, np.quantile(sd, 0.99)])
    boundaries = []
    for size in _BOUNDARY_SIZES:
        end = reach * min(1, max(np.quantile(outlook.total, 0.995), 0.01) / ranking.boundary(reach, size)[1])
        boundaries.append(series(f"{size} loans", end, ranking.boundary(end, size), "dashed"))

    def scatter(title: str, groups: Grades, dots: int, caption: str) -> Chart:
        clouds = [_cloud(name, sd[rows], outlook.total[rows], dots) for name, rows in groups.items()]
        return Chart(
            title=title,
            x_label="Standard deviation of total return",
            y_label="Expected total return",
            x_format="percent",
            y_format="percent",
            series=[*(cloud for cloud in clouds if cloud["x"]), *boundaries],
            caption=f"Each dot stands for a group of like loans. {caption}",
        )

    failed = loans.ending == DEFAULTED
    rule = "Each line is for one size of portfolio: above it, independent loans have under a 0.1% chance of no profit."
    charts = [scatter("Return against risk, by outcome", {"Not defaulted": ~failed, "Defaulted": failed}, 144, rule)]
    if grades:
        charts.append(scatter("Return against risk, by grade", grades, 49, "Choose a name to hide or show it."))
    return Section(
        title="Return, risk and selection",
        text=[
            "Each loan is scored out of bag, by the trees and the trend that did not see it. These did see other loans "
            "of the same months, so the figures are kinder than a walk-forward test."
        ],
        charts=[*charts, _inclusiveness(loans, outlook)],
        tables=[_tier_table(loans, outlook)],
    )


def _cloud(name: str, x: Floats, y: Floats, dots: int) -> Series:
    """Means of equally large groups of neighbours, which keep the shape of the cloud but no single loan."""
    side = int(np.sqrt(min(dots, len(x) // _LEAST_IN_A_DOT)))
    strips = np.array_split(np.argsort(x), side) if side else []
    groups = [group for strip in strips for group in np.array_split(strip[np.argsort(y[strip])], side)]
    return series(name, [x[group].mean() for group in groups], [y[group].mean() for group in groups], "points")


def _inclusiveness(loans: Histories, outlook: Outlook) -> Chart:
    best = np.argsort(-outlook.annual, kind="stable")
    order = best[list(ranking.from_scratch(ranking.loans_needed(outlook.total, outlook.total_sd)[best]))]
    shares = [share for share in _INCLUSIVENESS if share * len(loans) >= 20]
    earned = [Basket.of(loans[order[: round(share * len(loans))]], batches=1).managed() for share in shares]
    return Chart(
        title="Return against inclusiveness",
        x_label="Share of loans held",
        y_label="Managed gross return",
        x_format="percent",
        y_format="percent",
        series=[series("Built from scratch", shares, earned), series("Every loan", [0, 1], earned[-1:] * 2, "dashed")],
        caption="What a portfolio earned that began with safe loans, then took the best that its size allowed.",
    )


def _tier_table(loans: Histories, outlook: Outlook) -> Table:
    tier = ranking.tiers(outlook.annual, ranking.tier_cutoffs(outlook.annual))
    rows = []
    for names in (["Gold"], ["Silver"], ["Gold", "Silver"], ["Bronze"], [ranking.NO_TIER]):
        if (chosen := tier.is_in(names).to_numpy()).any():
            basket = Basket.of(loans[chosen])
            low, high = basket.interval()
            returns = f"{outlook.gross[chosen].mean():.2%}", f"{basket.managed():.2%}", f"{low:.1%} to {high:.1%}"
            rows.append([" and ".join(names), f"{basket.size:,}", *returns])
    columns = ["Tier", "Loans", "Forecast", "Earned", "95% interval"]
    return Table(title="Managed gross return by tier, among these loans", columns=columns, rows=rows)


def tiers_section(issued: Ints, scores: Floats, cutoffs: Floats) -> Section:
    tier = ranking.tiers(scores, cutoffs)
    quarters, quarter = np.unique(issued // 3, return_inverse=True)
    names, counts = [month_name(3 * each) for each in quarters.tolist()], np.bincount(quarter)
    shares = [series(name, names, np.bincount(quarter, tier == name) / counts, "bar") for name in ranking.TIERS]
    limits = ", ".join(f"{name} from {cutoff:.2%}" for name, cutoff in zip(ranking.TIERS, cutoffs, strict=True))
    return Section(
        title="Tiers over time",
        text=[f"A loan's score is the annual net return that the model forecasts, before any correction: {limits}."],
        charts=[
            Chart(
                title="Share of each quarter's loans in a tier",
                x_label="Quarter issued",
                y_label="Share of loans",
                x_format="month",
                y_format="percent",
                series=shares,
                stacked=True,
                caption="The cut-offs are fixed, so the shares move with Lending Club's rates and borrowers.",
            )
        ],
    )


def tree_section(forest: Any, encoder: Encoder) -> Section:
    has_ratios = not isinstance(forest, ml.RandomSurvivalForest)

    def lines(node: dict[str, Any], rule: str, indent: str, below: str) -> list[str]:
        found = [f"{indent}{rule}: {node['weight']:,.0f} loans" + f", ×{node['value']:.2f}" * has_ratios]
        if "feature" in node:
            left, right = _rules(encoder.names[node["feature"]], node["threshold"])
            found += lines(node["left"], left, f"{below}├─ ", f"{below}│  ")
            found += lines(node["right"], right, f"{below}└─ ", f"{below}   ")
        return found

    return Section(
        title="The top of one tree",
        text=[
            "Each split is the one that best parts the two sides' default curves, by the log-rank test."
            + " The factor is how the defaults there compare with what the smooth trend expected." * has_ratios
        ],
        outline=lines(forest.describe_tree(0, depth=3), "All", "", ""),
    )


def _rules(column: str, threshold: float | None) -> tuple[str, str]:
    name, one_hot, category = column.partition("=")
    label = features.label(LENDING_CLUB, name)
    if one_hot:
        return f"{label} is not {category.replace('_', ' ')}", f"{label} is {category.replace('_', ' ')}"
    if threshold is None:
        return f"{label} known", f"{label} unknown"
    limit = f"{threshold:,.0f}" if abs(threshold) >= 1000 else f"{threshold:.4g}"
    limit = SUB_GRADES[int(threshold) - 1] if name == "sub_grade" else limit
    return f"{label} ≤ {limit}", f"{label} > {limit}"
