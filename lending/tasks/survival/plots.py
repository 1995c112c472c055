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
from loanforest.lending.cashflows.incidence import competing_incidence, incidence
from loanforest.lending.cashflows.returns import Basket
from loanforest.lending.modelling import features
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.months import month_name
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.charts import Chart, Section, Series, Table, series
from loanforest.lending.tasks.survival import ranking
from loanforest.lending.tasks.survival.projection import Projection

_MIN_IN_A_GRADE = 50
_SIMULATIONS = 100
_MAX_SIMULATED = 5_000
_MIN_IN_A_DOT = 5
_BOUNDARY_SIZES = (25, 100, 400)
_INCLUSIVENESS = (0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)

Grades = dict[str, NDArray[np.bool_]]


def by_grade(profile: Profile, grade: pl.Series) -> Grades:
    rows = {name: grade.eq_missing(name).to_numpy() for name in profile.group_names}
    return {f"Grade {name}": each for name, each in rows.items() if each.sum() >= _MIN_IN_A_GRADE}


def grades_section(loans: Histories, grades: Grades, which: str) -> Section:
    """`which` names the loans."""
    groups = {name: loans[rows] for name, rows in grades.items()} or {"Every loan": loans}
    curves, densities, rows, largest = [], [], [], max(map(len, groups.values()))
    for name, group in groups.items():
        surviving = 1 - np.r_[0, incidence(group)[0].cumsum()]
        curves.append(series(name, range(len(surviving)), surviving))
        if len(group) >= largest / 20:  # a small grade's wide curve would squeeze the others to lines
            densities += _density(name, _simulated_returns(group), Basket.of(group).managed())
    running = bool(np.any((loans.ending == CENSORED) & (loans.months < loans.term)))
    for name, group in (groups | {"Every loan": loans}).items():
        basket = Basket.of(group)
        defaulted = [np.mean(group.ending == DEFAULTED), *[incidence(group)[0].sum()] * running]
        shares = *defaulted, basket.static(), basket.managed(), basket.managed(net=True)
        rows.append([name, f"{len(group):,}", f"{group.rate.mean():.2f}%", *(f"{share:z.2%}" for share in shares)])
    defaults = ["Defaulted so far", "Projected"] if running else ["Defaulted"]
    columns = ["Grade" if grades else "", "Loans", "Mean rate", *defaults, "Static", "Managed", "Managed, net"]
    text = [
        f"The {len(loans):,} {which}. The static return leaves payments as cash, and the managed return reinvests them "
        "in like loans. Both are annual, and gross unless marked. Recoveries can lift net above gross."
    ]
    if running:
        text.append(
            'Some are still running. "Projected" is the share that will have defaulted by the oldest age on view '
            f"({loans.watched.max()} months at most) if the younger loans follow the older. The curves and the returns "
            "assume the same."
        )
    return Section(
        title="Survival and returns" + " by grade" * bool(grades),
        text=text,
        tables=[Table(title="", columns=columns, rows=rows)],
        charts=[
            Chart(
                title="Survival curves by grade" if grades else "Survival curve",
                x_label="Months since issue",
                y_label="Share not defaulted",
                x_format="integer",
                y_format="percent",
                series=curves,
                caption="A loan repaid early counts as one that did not default.",
                ranked=bool(grades),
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
                ranked=bool(grades),
            ),
        ],
    )


def _simulated_returns(loans: Histories) -> Floats:
    random, chances = (
        np.random.default_rng(0),
        competing_incidence(loans, loans.ending == DEFAULTED, loans.ending == PREPAID),
    )
    horizon, size = chances.shape[1], min(len(loans), _MAX_SIMULATED)
    months = np.r_[np.tile(np.arange(1, horizon + 1), 2), horizon].astype(np.int32)
    endings = np.repeat([DEFAULTED, PREPAID, CENSORED], [horizon, horizon, 1]).astype(np.int32)
    returns = np.empty(_SIMULATIONS)
    for trial in range(_SIMULATIONS):
        drawn, like = np.searchsorted(chances.cumsum(), random.random(size)), loans[random.choice(len(loans), size)]
        ending = np.where(months[drawn] <= like.term, endings[drawn], CENSORED).astype(np.int32)
        watched = np.minimum(like.term, horizon)
        made = replace(like, months=np.minimum(months[drawn], watched), ending=ending, watched=watched)
        returns[trial] = Basket.of(made, batches=1).managed()
    return returns


def _density(name: str, draws: Floats, historical: float) -> list[Series]:
    if draws.std() < 1e-9:
        return [series(name, [historical], [1], "marker")]
    density = scipy.stats.gaussian_kde(draws, bw_method=0.6)
    grid = draws.mean() + draws.std() * np.linspace(-3.5, 3.5, 29)
    peak = density(np.r_[grid, historical]).max()
    return [series(name, grid, density(grid) / peak), series(name, [historical], density(historical) / peak, "marker")]


def selection_section(loans: Histories, grades: Grades, projection: Projection, cutoffs: Floats) -> Section:
    """`projection` must be out of bag, and `cutoffs` are those of the tiers."""
    sd = projection.total_sd
    reach = np.array([0, max(np.quantile(sd, 0.99), 1e-6)])
    boundaries = []
    for size in _BOUNDARY_SIZES:
        end = reach * min(1, max(np.quantile(projection.total, 0.995), 0.01) / ranking.boundary(reach, size)[1])
        boundaries.append(series(f"{size} loans", end, ranking.boundary(end, size), "dashed"))

    def scatter(title: str, groups: Grades, dots: int, caption: str) -> Chart:
        clouds = [_cloud(name, sd[rows], projection.total[rows], dots) for name, rows in groups.items()]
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
            "Each loan is scored out of bag, by the trees and the regression that did not see it. These did see other "
            "loans of the same months, so the figures are kinder than a walk-forward test."
        ],
        charts=[*charts, _inclusiveness(loans, projection)],
        tables=[_tier_table(loans, projection, cutoffs)],
    )


def _cloud(name: str, x: Floats, y: Floats, dots: int) -> Series:
    """Means of equally large groups of neighbours, which keep the shape of the cloud but no single loan."""
    side = int(np.sqrt(min(dots, len(x) // _MIN_IN_A_DOT)))
    strips = np.array_split(np.argsort(x), side) if side else []
    groups = [group for strip in strips for group in np.array_split(strip[np.argsort(y[strip])], side)]
    return series(name, [x[group].mean() for group in groups], [y[group].mean() for group in groups], "points")


def _inclusiveness(loans: Histories, projection: Projection) -> Chart:
    best = np.argsort(-projection.annual, kind="stable")
    order = best[list(ranking.from_scratch(ranking.loans_needed(projection.total, projection.total_sd)[best]))]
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


def _tier_table(loans: Histories, projection: Projection, cutoffs: Floats) -> Table:
    tier = ranking.tiers(projection.annual, cutoffs)
    rows = []
    for names in (["Gold"], ["Silver"], ["Gold", "Silver"], ["Bronze"], [ranking.NO_TIER]):
        if (chosen := tier.is_in(names).to_numpy()).any():
            basket = Basket.of(loans[chosen])
            low, high = basket.interval()
            returns = (
                f"{projection.gross[chosen].mean():z.2%}",
                f"{basket.managed():z.2%}",
                f"{low:z.1%} to {high:z.1%}",
            )
            rows.append([" and ".join(names), f"{chosen.sum():,}", *returns])
    columns = ["Tier", "Loans", "Forecast", "Earned", "95% interval"]
    return Table(title="Managed gross return by tier, among these loans", columns=columns, rows=rows)


def tiers_section(issued: Ints, scores: Floats, cutoffs: Floats) -> Section:
    tier = ranking.tiers(scores, cutoffs)
    quarters, quarter = np.unique(issued // 3, return_inverse=True)
    names, counts = [month_name(3 * each) for each in quarters.tolist()], np.bincount(quarter)
    shares = [series(name, names, np.bincount(quarter, tier == name) / counts, "bar") for name in ranking.TIERS]
    limits = ", ".join(f"{name} from {cutoff:z.2%}" for name, cutoff in zip(ranking.TIERS, cutoffs, strict=True))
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
                caption="The cut-offs are fixed, so the shares move with the lender's rates and borrowers.",
            )
        ],
    )


def tree_section(forest: Any, encoder: Encoder) -> Section:
    has_ratios = not isinstance(forest, ml.RandomSurvivalForest)

    def lines(node: dict[str, Any], rule: str, indent: str, below: str) -> list[str]:
        found = [f"{indent}{rule}: {node['weight']:,.0f} loans" + f", ×{node['value']:.2f}" * has_ratios]
        if "feature" in node:
            left, right = _rules(encoder, node)
            found += lines(node["left"], left, f"{below}├─ ", f"{below}│  ")
            found += lines(node["right"], right, f"{below}└─ ", f"{below}   ")
        return found

    return Section(
        title="The top of one tree",
        text=[
            "Each split is the one that best parts the two sides' default curves, by the log-rank test. A loan counts "
            "as often as the tree drew it."
            + " The factor is how the defaults there compare with those expected of loans of the same term and age."
            * has_ratios
        ],
        outline=lines(forest.describe_tree(0, depth=3), "All", "", ""),
    )


def _rules(encoder: Encoder, split: dict[str, Any]) -> list[str]:
    """What sends a loan left, and right."""
    profile, threshold = encoder.profile, split["threshold"]
    name, column = encoder.sources[split["feature"]], encoder.names[split["feature"]]
    label = features.label(profile, name)
    if column != name:
        category = column[len(name) + 1 :].replace("_", " ")
        return [f"{label} is not {category}", f"{label} is {category}"]
    if threshold is None or threshold == -np.inf:
        return [f"{label} known", f"{label} blank"][:: 1 if threshold is None else -1]
    limit = f"{threshold:,.0f}" if abs(threshold) >= 1000 else f"{threshold:.4g}"
    limit = profile.grades[int(threshold) - 1] if name in profile.names("grade") else limit
    rules = [f"{label} ≤ {limit}", f"{label} > {limit}"]
    rules[not split["missing_left"]] += " or blank" * (name not in profile.names("amount", "term", "rate"))
    return rules
