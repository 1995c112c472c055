"""Testing the survival model on later loans while it trains, and putting what that showed into its report."""

from typing import Any, NamedTuple

import numpy as np

import ml
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.evaluation import assessment, importance, metrics
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.modelling.engines import Engine
from loanforest.lending.months import month_name
from loanforest.lending.reporting.charts import Section
from loanforest.lending.reporting.reports import Metric
from loanforest.lending.tasks.survival import backtest, backtest_report, fitting, plots, walk_forward
from loanforest.lending.tasks.survival.backtest import Backtest, Holdout
from loanforest.lending.tasks.survival.book import Book
from loanforest.lending.tasks.survival.fitting import Fit
from loanforest.lending.tasks.survival.projection import Projection
from loanforest.lending.tasks.survival.walk_forward import Fold

MIN_TEST_ROWS, MIN_TEST_DEFAULTS = 100, 5
_TRAIN_SHARE = 2 / 3
_CONCORDANCE_PARTS = 20


class Forecasts(NamedTuple):
    folds: list[Fold]
    start: int  # the month from which they are tested
    holdout: Holdout
    with_hindsight: bool  # whether they learned from outcomes that were not yet known


def hold_out(loans: Book, selection: Selection, engine: Engine) -> Forecasts:
    def forecasts(folds: list[Fold], start: int, with_hindsight: bool) -> Forecasts:
        holdout = Holdout.of(loans, folds, start, backtest.default_term(loans.between(start)))
        return Forecasts(folds, start, holdout, with_hindsight)

    possible = walk_forward.refit_months(loans)
    recent = [month for month in possible if month >= possible[-1] - walk_forward.MEMORY]
    for start in (backtest.default_start(loans.profile, recent), recent[0]) if recent else ():
        if _can_test(loans.between(start)):
            return forecasts(walk_forward.walk(loans, recent, engine), start, False)

    issued = loans.histories.issued
    if issued[0] == issued[-1]:
        raise selection.too_little("it needs loans from two or more months, so that the latest can be held out")
    start = max(int(issued[int(_TRAIN_SHARE * len(issued))]), int(issued[0]) + 1)
    train, test = loans.between(0, start), loans.between(start)
    if train.defaults < fitting.MIN_DEFAULTS / 2 or not _can_test(test):
        within = "" if loans.in_policy.all() else " within the credit policy"
        raise selection.too_little(
            f"it needs {fitting.MIN_DEFAULTS // 2} defaults among the loans issued before {month_name(start)}, "
            f"and {MIN_TEST_ROWS} loans{within} with {MIN_TEST_DEFAULTS} defaults from then on to test on"
        )
    return forecasts([Fold.forecast(start, train, test, engine)], start, True)


def _can_test(loans: Book) -> bool:
    offered = loans[loans.in_policy]
    return len(offered) >= MIN_TEST_ROWS and offered.defaults >= MIN_TEST_DEFAULTS


def findings(test: Forecasts, fit: Fit, out_of_bag: Projection, cutoffs: Floats, engine: Engine) -> assessment.Findings:
    result, term, book = backtest.summarise(test.holdout), test.holdout.term, fit.book
    rows = book.in_policy & ((book.histories.term == term) | (term is None))
    loans, grades = book.histories[rows], plots.by_grade(book.profile, book.grade_group.filter(rows))
    which = (f"{term}-month loans" if term else "loans") + " within the credit policy" * (not book.in_policy.all())
    sections: list[Section] = [
        backtest_report.section(result, test.with_hindsight),
        plots.grades_section(loans, grades, which),
        plots.selection_section(loans, grades, out_of_bag.of(rows), cutoffs),
    ]
    if engine != "sklearn":
        sections.append(plots.tree_section(fit.model.forest, fit.model.encoder))
    refits = "" if test.with_hindsight else f". The model was refitted every {walk_forward.STEP} months along the way"
    return assessment.Findings(
        metrics=_metrics(test.holdout, result),
        baseline=f"the interest rate alone, as a measure of risk and as a way to pick{refits}",
        importances=importance.importances(book.profile, fit.model.encoder.features, fit.importances()),
        verdict=_verdict(result),
        sections=sections,
    )


def _metrics(holdout: Holdout, result: Backtest) -> dict[str, Metric]:
    picks, highest_rates, *_ = result["strategies"]
    loans, risk = holdout.book.histories, holdout.figures["hazard"].to_numpy()

    def concordance(values: Floats, rows: slice = slice(None)) -> float:
        return ml.concordance_index(loans.ending[rows], loans.months[rows], values[rows])

    def percent(label: str, value: float, interval: Any = (None, None), baseline: float | None = None) -> Metric:
        return Metric(label=label, value=value, low=interval[0], high=interval[1], baseline=baseline, format="percent")

    found = {
        "gross_return": percent("Picks' gross return", picks["gross"], picks["gross_interval"], highest_rates["gross"]),
        "net_return": percent("Picks' net return", picks["net"], picks["net_interval"], highest_rates["net"]),
        "shown_return": percent("Net return shown beforehand", result["shown_net"]),
    }
    parts = np.array([concordance(risk, slice(first, None, _CONCORDANCE_PARTS)) for first in range(_CONCORDANCE_PARTS)])
    if np.isfinite(parts).sum() >= 2:
        estimate = concordance(risk), metrics.mean(parts[np.isfinite(parts)])[1]
        found["concordance"] = metrics.metric("Concordance", estimate, concordance(loans.rate), limits=(0, 1))
    return found


def _verdict(result: Backtest) -> str:
    picks, highest_rates, every_loan, *_ = result["strategies"]
    low, high = picks["net_interval"]
    so_far = "" if result["matured"] else " so far"

    def against(other: float) -> str:
        return "clearly more than" if low > other else "less than" if high < other else "not clearly different from"

    return (
        f"On months that it had not seen, the model's picks earned {picks['net']:z.1%} a year net{so_far}: "
        f"{against(every_loan['net'])} every loan's {every_loan['net']:z.1%}, and {against(highest_rates['net'])} the "
        f"highest rates' {highest_rates['net']:z.1%}. They would have been shown as {result['shown_net']:z.1%}."
    )
