"""When will this loan default or prepay, and what will it return? Answered from the listing alone."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

import ml
from loanforest.lending import months, progress
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import Histories
from loanforest.lending.evaluation import assessment, drift, metrics
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.modelling.applicability import Familiar
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.months import month_number
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.charts import Section
from loanforest.lending.reporting.reports import Metric, Report
from loanforest.lending.tasks.base import Model, Options
from loanforest.lending.tasks.survival import (
    backtest,
    backtest_report,
    book,
    hazard_model,
    plots,
    ranking,
    walk_forward,
)
from loanforest.lending.tasks.survival.backtest import Backtest, Tested
from loanforest.lending.tasks.survival.book import Book
from loanforest.lending.tasks.survival.haircut import Caution
from loanforest.lending.tasks.survival.hazard_model import Fit, Forecaster
from loanforest.lending.tasks.survival.projection import Outlook
from loanforest.lending.tasks.survival.unemployment import FEATURE, Unemployment
from loanforest.lending.tasks.survival.walk_forward import Correction, Period
from loanforest.models.columns import TERMS

LEAST_ROWS = 300
MOST_ROWS = 400_000
WILDCARD_SHARE = 0.1


@dataclass
class SurvivalModel(Model):
    task = "survival"
    required = book.REQUIRED
    outputs = (
        *("default_probability", "expected_return", "return_sd", "score", "tier"),
        *("total_return", "wildcard", "cautious"),
    )

    forecaster: Forecaster
    unemployment: Unemployment
    correction: Correction
    caution: Caution
    cutoffs: Floats  # the least score of each tier
    wildcard_from: float  # the variance between the trees
    familiar: Familiar
    report: Report

    @classmethod
    def train(cls, options: Options) -> Self:
        loans, chosen, unemployment = book.read(options.as_of)
        if len(loans) < LEAST_ROWS or loans.defaults < hazard_model.LEAST_DEFAULTS or loans.in_policy.sum() < 100:
            raise chosen.too_little(
                f"it needs {LEAST_ROWS} usable loans and {hazard_model.LEAST_DEFAULTS} known defaults, most of them "
                f"within the credit policy, and has {len(loans):,} and {loans.defaults:,}"
            )
        periods, start, with_hindsight = _hold_out(loans, chosen, options.engine)

        with progress.bar("Fitting on all months", 3, "steps") as bar:
            fit = hazard_model.fit(loans.sample(MOST_ROWS), options.engine)
            bar.update()
            out_of_bag, correction = fit.out_of_bag(), Correction.learn(periods)
            bar.update()
            findings = _judge(periods, start, with_hindsight, fit, out_of_bag, options.engine)
            bar.update()
        chosen.count(f"Beyond a random sample of {MOST_ROWS:,}", len(loans) - len(fit.book))
        chosen.rows = fit.book.listings

        in_policy = fit.book.in_policy
        offered = out_of_bag.of(in_policy)
        cutoffs = ranking.tier_cutoffs(offered.annual)
        findings.sections.append(plots.tiers_section(fit.book.histories.issued[in_policy], offered.annual, cutoffs))
        earlier, later = loans.between(0, start).listings, loans.between(start).listings
        return cls(
            fit.forecaster,
            unemployment,
            correction,
            Caution.fit(loans.listings, options.as_of, float(correction.apply(offered.annual).mean())),
            cutoffs,
            float(np.quantile(offered.tree_variance, 1 - WILDCARD_SHARE)),
            Familiar.fit(loans.listings, _telling(loans.listings, fit.forecaster.encoder.columns)),
            assessment.report("Survival and returns", chosen, earlier, later, book.FEATURES, findings),
        )

    @property
    def columns(self) -> list[str]:
        used = self.forecaster.encoder.columns
        return list(dict.fromkeys(["issued", *("state" if name == FEATURE else name for name in used)]))

    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        frame = self.unemployment.add_to(frame)
        outlook, _ = self.forecaster.forecast(frame)
        expected = self.correction.apply(outlook.annual)
        unlike = frame.select(pl.any_horizontal(test for test, _ in self.caution.reasons(frame.columns)))
        cautious = unlike.to_series().fill_null(False)
        answers = {
            "default_probability": outlook.default_probability,
            "expected_return": np.where(cautious, self.caution.apply(expected), expected),
            "return_sd": outlook.total_sd,
            "score": outlook.annual,
            "tier": ranking.tiers(outlook.annual, self.cutoffs),
            "total_return": outlook.total,
            "wildcard": outlook.tree_variance >= self.wildcard_from,
            "cautious": cautious,
        }
        remark = pl.when("cautious").then(pl.lit("expected_return is the cautious figure"))
        note = pl.concat_str(self.familiar.notes(frame), remark, separator="; ", ignore_nulls=True)
        return pl.DataFrame(answers).with_columns(note=pl.when(note != "").then(note))

    def to_state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).to_state() for name in ("forecaster", "unemployment", "familiar")}
        plain = {"correction": asdict(self.correction), "caution": asdict(self.caution)}
        return parts | plain | {"cutoffs": self.cutoffs, "wildcard_from": self.wildcard_from}

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any], report: Report) -> Self:
        return cls(
            Forecaster.from_state(state["forecaster"]),
            Unemployment.from_state(state["unemployment"]),
            Correction(**state["correction"]),
            Caution(**state["caution"]),
            state["cutoffs"],
            state["wildcard_from"],
            Familiar(**state["familiar"]),
            report,
        )


def _telling(listings: pl.DataFrame, columns: list[str]) -> list[str]:
    """A file loses nothing by lacking a column that never varied in training."""
    return [name for name in columns if name in book.REQUIRED or listings[name].n_unique() > 1]


def _hold_out(loans: Book, chosen: Selection, engine: Engine) -> tuple[list[Period], int, bool]:
    """Forecasts of later loans, the month from which to judge them, and whether they had to use hindsight."""
    possible = walk_forward.refit_months(loans)
    recent = [month for month in possible if month >= possible[-1] - walk_forward.MEMORY]
    for start in (backtest.default_start(recent), recent[0]) if recent else ():
        if _can_judge(loans.between(start)):
            return walk_forward.walk(loans, recent, engine), start, False

    _, later = chosen.split(LEAST_ROWS)
    start = month_number(later["issued"][0])
    known, offered = loans.between(0, start), loans.between(start)
    if known.defaults < hazard_model.LEAST_DEFAULTS / 2 or not _can_judge(offered):
        raise chosen.too_little(
            f"it needs defaults both before {months.iso(later['issued'][0])} and among the loans held out from then on"
        )
    return [Period.forecast(start, known, offered, engine)], start, True


def _can_judge(loans: Book) -> bool:
    offered = loans[loans.in_policy]
    return len(offered) >= 100 and offered.defaults >= 5


def _main_term(loans: Histories) -> int:
    """36 months, the study's term, unless such loans are scarce."""
    return TERMS[0] if np.mean(loans.term == TERMS[0]) >= 0.25 else TERMS[1]


def _judge(
    periods: list[Period], start: int, with_hindsight: bool, fit: Fit, out_of_bag: Outlook, engine: Engine
) -> assessment.Findings:
    term = _main_term(Histories.join([period.loans for period in periods if period.month >= start]))
    tested = Tested.of(periods, start, term)
    result = backtest.summarise(tested, term)
    found = _metrics(tested, result)

    rows = fit.book.in_policy & (fit.book.histories.term == term)
    loans, grades = fit.book.histories[rows], plots.by_grade(fit.book.listings["grade"].filter(rows))
    sections: list[Section] = [
        backtest_report.section(result, with_hindsight),
        plots.grades_section(loans, grades),
        plots.selection_section(loans, grades, out_of_bag.of(rows)),
    ]
    if engine != "sklearn":
        sections.append(plots.tree_section(fit.forecaster.forest, fit.forecaster.encoder))
    refits = "" if with_hindsight else f". The model was refitted every {walk_forward.STEP} months along the way"
    return assessment.Findings(
        metrics=found,
        baseline=f"the interest rate alone, as a measure of risk and as a way to pick{refits}",
        importances=drift.importances(fit.forecaster.encoder.features, fit.importances()),
        verdict=_verdict(result),
        sections=sections,
    )


def _metrics(tested: Tested, result: Backtest) -> dict[str, Metric]:
    picks, highest_rates, *_ = result["strategies"]
    loans, risk = tested.loans, tested.figures["default_probability"].to_numpy()

    def concordance(values: Floats, rows: slice = slice(None)) -> float:
        return ml.concordance_index(loans.ending[rows], loans.months[rows], values[rows])

    def percent(label: str, value: float, interval: Any = (None, None), baseline: float | None = None) -> Metric:
        return Metric(label=label, value=value, low=interval[0], high=interval[1], baseline=baseline, format="percent")

    found = {
        "gross_return": percent("Picks' gross return", picks["gross"], picks["gross_interval"], highest_rates["gross"]),
        "net_return": percent("Picks' net return", picks["net"], picks["net_interval"], highest_rates["net"]),
        "shown_return": percent("Net return shown beforehand", result["shown_net"]),
    }
    parts = np.array([concordance(risk, slice(first, None, 20)) for first in range(20)])
    if np.isfinite(parts).sum() >= 2:
        estimate = concordance(risk), metrics.mean(parts[np.isfinite(parts)])[1]
        found["concordance"] = metrics.metric("Concordance", estimate, concordance(loans.rate), limits=(0, 1))
    return found


def _verdict(result: Backtest) -> str:
    picks, highest_rates, every_loan, *_ = result["strategies"]
    low, high = picks["net_interval"]
    so_far = f" in their first {result['months_watched']} months" if result["months_watched"] < TERMS[0] else ""

    def against(other: float) -> str:
        return "clearly more than" if low > other else "less than" if high < other else "not clearly different from"

    return (
        f"On months that it had not seen, the model's picks earned {picks['net']:.1%} a year net{so_far}: "
        f"{against(every_loan['net'])} every loan's {every_loan['net']:.1%}, and {against(highest_rates['net'])} the "
        f"highest rates' {highest_rates['net']:.1%}. They would have been shown as {result['shown_net']:.1%}."
    )
