"""The running book's expected losses: every loan's, and the totals that add up from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from loanforest.lending import months, store
from loanforest.lending.cashflows import scenarios
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import DEFAULTED, Histories, Ints
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.losses import checks
from loanforest.lending.losses.book import Book, Running, what_followed
from loanforest.lending.losses.hazards import MIN_DEFAULTS, Covariates
from loanforest.lending.losses.projection import ByLoan, Projection, project
from loanforest.lending.losses.schemas import Allowance, Curve, Followed, Month, ScenarioResult, Summary, Totals
from loanforest.lending.profile import SNAPSHOT, Profile, Scenario
from loanforest.lending.reporting.reports import LeftOut
from ml._kernels.threads import without_library_threads

STAGES = {1: "Performing", 2: "Late", 3: "Defaulted"}
MIN_IN_A_CURVE = 20  # so that no curve is one borrower's
_SUMMED = ("balance", "default_12m", "default_lifetime", "cecl", "ifrs9")


@dataclass(frozen=True)
class Forecast:
    summary: Summary
    loans: pl.DataFrame


@dataclass(frozen=True)
class _Outcome:
    """One scenario's."""

    name: str
    scenario: Scenario
    projection: Projection
    loss_given_default: float
    cecl: Floats
    ifrs9: Floats


def forecast(profile: Profile, as_of: date | None = None) -> Forecast:
    """Fits on what was known at that month's end, or on the whole book. It saves nothing."""
    with without_library_threads():  # the matrices are small, and BLAS's threads would only wait on each other
        return _forecast(Book.read(profile, as_of))


def _forecast(book: Book) -> Forecast:
    profile, known, running = book.profile, book.known(), book.running()
    if (defaults := int(np.count_nonzero(known.ending == DEFAULTED))) < MIN_DEFAULTS:
        remedy = "Give a later --as-of" if book.looks_back else "Load the book's ended loans too, or a later file"
        raise NotEnoughData(
            f"Cannot forecast losses: it needs {MIN_DEFAULTS} known defaults to learn from, and by "
            f"{months.month_name(book.month)} there were {defaults}. {remedy}."
        )
    covariates = Covariates.of(book.loans, known, book.month)
    hazards = covariates.fit(book.loans, known, book.month, book.looks_back)
    recovery_rate, from_book = book.recovery_rate()
    stage, at_once = _stages(profile, running.days_late)
    issued = np.minimum(known.issued, book.month)  # later loans are in no figure, and must not name a vintage
    vintage, vintage_names = months.vintages(issued)

    def outcome(name: str, scenario: Scenario) -> _Outcome:
        multipliers, recovered = scenarios.stress(scenario, int(known.term.max()), recovery_rate)
        found = project(known, running, hazards, at_once, multipliers, vintage[running.row])
        year, life = (
            (1 - recovered) * each for each in (found.by_loan.discounted_12m, found.by_loan.discounted_lifetime)
        )
        return _Outcome(name, scenario, found, 1 - recovered, life, np.where(stage == 1, year, life))

    outcomes = [outcome(name, scenario) for name, scenario in _scenarios(profile)]

    def weighted(values: Sequence[Floats | float]) -> Floats:
        return np.asarray(sum(each.scenario.weight * value for each, value in zip(outcomes, values, strict=True)))

    by_loan = ByLoan(
        *(weighted(values) for values in zip(*(each.projection.by_loan for each in outcomes), strict=True))
    )
    loans = _loans(book, running, stage, pl.Series(vintage_names).gather(vintage[running.row]), by_loan).with_columns(
        loss_given_default=float(weighted([each.loss_given_default for each in outcomes])),
        cecl=weighted([each.cecl for each in outcomes]),
        ifrs9=weighted([each.ifrs9 for each in outcomes]),
    )
    past = checks.past(covariates, known, book.lent, book.month) if len(running) else []
    ranges = _ranges(loans, checks.model_error(past, defaults))
    followed = None
    if book.looks_back:
        performing = running[stage == 1]
        stresses = [scenarios.stress(each.scenario, int(known.term.max()), 0)[0] for each in outcomes]
        by_month = weighted([project(known, performing, hazards, at_once[stage == 1], s).defaults for s in stresses])
        followed = _followed(book, performing, by_month[1:], ranges)
    exposure, cash, principal, by_age = (
        weighted(each) for each in zip(*(o.projection[1:] for o in outcomes), strict=True)
    )
    lost = weighted([each.loss_given_default * each.projection.defaults for each in outcomes])
    whole = _totals(loans)
    summary = Summary(
        as_of=months.month_name(book.month),
        currency=profile.currency,
        synthetic=store.is_synthetic(),
        performing=_totals(loans.filter(stage=1)),
        book=whole,
        allowance=Allowance(cecl=whole["cecl"], ifrs9=whole["ifrs9"]),
        range=ranges,
        by_stage={name: _totals(loans.filter(stage=number)) for number, name in STAGES.items()},
        by_grade=_by(loans, "grade", [*profile.group_names, None]) if profile.grades else {},
        by_vintage=_by(loans, "vintage", vintage_names),
        scenarios=[_scenario_result(each) for each in outcomes],
        months=[
            Month(month=months.month_name(book.month + k), exposure=e, cash=c, default=d, loss=x)
            for k, (e, c, d, x) in enumerate(np.column_stack([exposure, cash, principal, lost]).tolist())
            if e > 0
        ],
        curves=_curves(book, running, vintage, vintage_names, by_age),
        settings={
            **profile.losses.model_dump(exclude={"on_book"}),
            "recovery_rate": recovery_rate,
            "recovery_rate_from": "book" if from_book else "profile",
            "reporting_lag": profile.reporting_lag,
            "defaults_known": defaults,
        },
        checks=past,
        followed=followed,
        left_out=[LeftOut(reason=reason, rows=rows) for reason, rows in book.left_out.items()],
        notes=_notes(book, known, running),
    )
    return Forecast(summary, loans)


def _scenarios(profile: Profile) -> list[tuple[str, Scenario]]:
    """The base has the weight that the others leave. The investor's recession is always shown, if only with none."""
    own = {"recession": scenarios.recession(profile)} | profile.scenarios
    return [("base", Scenario(weight=max(1 - sum(each.weight for each in own.values()), 0))), *own.items()]


def _stages(profile: Profile, days_late: Ints) -> tuple[Ints, Floats]:
    """Each loan's IFRS 9 stage, and the chance that its present arrears end in default."""
    settings = profile.losses
    tests = [days_late >= settings.default_days, days_late >= settings.late_days, days_late > 0]
    chances = [1.0, settings.late_default_chance, settings.grace_default_chance]
    return np.select(tests[:2], [3, 2], 1).astype(np.int32), np.select(tests, chances, 0.0)


def _loans(book: Book, running: Running, stage: Ints, vintage: pl.Series, by_loan: ByLoan) -> pl.DataFrame:
    profile, described = book.profile, ("id", "issued", "grade_group", "term", "rate")
    columns = book.loans.select(profile.names("id", "issued", "grade", "grade_group", "term", "rate"))[running.row]
    loans = profile.by_role(columns, *described).rename({"grade_group": "grade"})
    chance = by_loan.chance_lifetime
    return loans.with_columns(
        pl.col("issued").dt.to_string("%Y-%m"),
        vintage=vintage,
        age=running.age,
        days_late=running.days_late,
        stage=stage,
        balance=running.balance,
        default_probability_12m=by_loan.chance_12m,
        default_probability_lifetime=chance,
        exposure_at_default=np.divide(by_loan.default_lifetime, chance, out=np.zeros(len(chance)), where=chance > 0),
        default_12m=by_loan.default_12m,
        default_lifetime=by_loan.default_lifetime,
    )


def _totals(loans: pl.DataFrame) -> Totals:
    return Totals(loans=len(loans), **loans.select(pl.col(_SUMMED).sum()).row(0, named=True))  # type: ignore[typeddict-item]


def _by(loans: pl.DataFrame, column: str, order: Sequence[str | None]) -> dict[str, Totals]:
    parts = loans.select(column, *_SUMMED).partition_by(column, as_dict=True)
    return {name or "Unknown": _totals(parts[name,]) for name in order if (name,) in parts}


def _ranges(loans: pl.DataFrame, reach: float) -> dict[str, tuple[float, float]]:
    stage, year, life = (
        loans[name].to_numpy() for name in ("stage", "default_probability_12m", "default_probability_lifetime")
    )
    found = {
        name: checks.around(loans[name].to_numpy()[stage == 1], chance[stage == 1], reach)
        for name, chance in (("default_12m", year), ("default_lifetime", life))
    }
    for name, chance in (("cecl", life), ("ifrs9", np.where(stage == 1, year, life))):
        expected, open_ = loans[name].to_numpy(), stage < 3  # what has defaulted is not in doubt
        low, high = checks.around(expected[open_], chance[open_], reach)
        found[name] = low + float(expected[~open_].sum()), high + float(expected[~open_].sum())
    return found


def _scenario_result(outcome: _Outcome) -> ScenarioResult:
    totals = {"cecl": float(outcome.cecl.sum()), "ifrs9": float(outcome.ifrs9.sum())}
    return ScenarioResult(name=outcome.name, **outcome.scenario.model_dump(), **totals)  # type: ignore[typeddict-item]


def _followed(
    book: Book, performing: Running, expected: Floats, ranges: dict[str, tuple[float, float]]
) -> dict[str, Followed]:
    happened = what_followed(book.histories, performing, book.month)
    longest = int((book.histories.term[performing.row] - performing.age).max(initial=0))
    status = book.profile.by_role(book.loans, "status").to_series().gather(performing.row)
    all_ended = status.is_in(["repaid", "defaulted"]).all()
    on_view = longest if all_ended else max(book.last_month - book.profile.reporting_lag - book.month, 0)
    found = {}
    for name, wanted in (("default_12m", min(12, longest)), ("default_lifetime", longest)):
        count, (low, high) = min(wanted, on_view), ranges[name]
        forecast, actual = float(expected[:count].sum()), float(happened[:count].sum())
        found[name] = Followed(
            months=count,
            complete=count == wanted,
            forecast=forecast,
            happened=actual,
            error=forecast / actual - 1 if actual else None,
            within_range=low <= actual <= high if count == wanted else None,
        )
    return found


def _curves(book: Book, running: Running, vintage: Ints, names: Sequence[str], expected: Floats) -> dict[str, Curve]:
    loans, width = book.histories, expected.shape[1]
    issued = loans.issued <= book.month
    failed = (loans.ending == DEFAULTED) & (loans.issued + loans.months <= book.month)
    failed[running.row] = False  # a late loan is in the forecast
    principal = book.lent[failed] * loans[failed].defaulted_balance()
    by_age = np.bincount(vintage[failed] * width + loans.months[failed], principal, len(names) * width).reshape(
        -1, width
    )
    by_age = by_age + np.pad(expected, ((0, len(names) - len(expected)), (0, 0)))
    curves = {}
    for number, name in enumerate(names):
        if (rows := issued & (vintage == number)).sum() >= MIN_IN_A_CURVE:
            term = int(loans.term[rows].max())
            share = by_age[number, : term + 1].cumsum() / book.lent[rows].sum()
            curves[name] = Curve(known_to=int(running.age[rows[running.row]].min(initial=term)), share=share.tolist())
    return curves


def _notes(book: Book, known: Histories, running: Running) -> list[str]:
    unpriced = book.profile.by_role(book.loans, "rate").to_series().gather(running.row).null_count()
    stale = (book.loans.select(months.number(SNAPSHOT)).to_series().gather(running.row) < book.month).sum()
    oldest = int(known.months.max())
    beyond = np.count_nonzero(known.term[running.row] > oldest)
    notes = {
        f"Loans with no rate, which are taken as interest-free and not discounted: {unpriced:,}.": unpriced,
        f"Loans last seen in a file of an earlier month, and forecast as they stood then: {stale:,}.": stale,
        f"Loans that run past {oldest} months, the oldest age on record: {beyond:,}. Beyond it they are taken to "
        "default and prepay at the average rate of seasoned loans.": beyond,
        "Looking back, balances are the scheduled ones, and the only arrears that can be rebuilt are those that ended "
        "in default. So only the performing loans are set beside what followed.": book.looks_back,
    }
    return [note for note, holds in notes.items() if holds]
