"""Lennon's *Optimal Lending Club Portfolios*, on the loaded loans: his forest, then the served model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import ml
from loanforest.lending import months, progress
from loanforest.lending.cashflows import amortization, histories, inference
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import Histories
from loanforest.lending.cashflows.returns import Basket, managed_return
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.evaluation import importance
from loanforest.lending.lendingclub import LENDING_CLUB, unemployment
from loanforest.lending.lendingclub.backtesting import FIRST_UNTOUCHED, STUDY_TERM
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.months import month_name
from loanforest.lending.portfolio.display import survival_chart, tree_lines
from loanforest.lending.reporting.charts import Chart, Section, Table
from loanforest.lending.reporting.reports import Measured, importance_chart
from loanforest.lending.tasks.survival import book, fitting, plots, ranking
from loanforest.lending.tasks.survival.book import Book

TERM = STUDY_TERM
TREES, LEAF = 200, 20
PUBLISHED_GRADES = {"Grade A": "6.68%", "Grade B": "7.49%", "Grade C": "8.11%"}
PUBLISHED_LOANS, PUBLISHED_TOP = "12,115", "about 12%"

_MIN_LOANS = 300
_MAX_LOANS = 30_000
_MAX_LATER = 200_000


@dataclass(frozen=True)
class StudyForest:
    """The study's own method: Kaplan-Meier leaves, default as the only event, out-of-bag curves, no regression."""

    forest: ml.RandomSurvivalForest
    encoder: Encoder
    matrix: NDArray[np.float32]

    @classmethod
    def fit(cls, cohort: Book) -> "StudyForest":
        encoder = Encoder.fit(LENDING_CLUB, cohort.listings, book.inputs(LENDING_CLUB))
        matrix, loans = encoder.transform(cohort.listings), cohort.histories
        target = fitting.survival_target(*_default_only(loans))
        forest = ml.RandomSurvivalForest(TREES, min_samples_leaf=LEAF, random_state=0)
        with progress.bar("The study's forest", TREES, "trees") as bar:
            forest.fit(matrix, target, progress=lambda done, _: bar.update(done - bar.n))
        return cls(forest, encoder, matrix)

    def by_month(self, incidence: Floats) -> Floats:
        """From the forest's times to the chance of no default in months 0 to 36."""
        padded = np.concatenate([np.zeros_like(incidence[..., :1]), incidence], axis=-1)
        return 1 - padded[..., np.searchsorted(self.forest.unique_times_, np.arange(TERM + 1), side="right")]

    def expected_returns(self, rate: Floats) -> Floats:
        surviving = np.ascontiguousarray(self.by_month(self.forest.oob_cumulative_incidence(self.matrix)[:, 0]))
        cash = surviving * amortization.instalment(rate, TERM)[:, np.newaxis]
        balance = surviving * amortization.balance(rate[:, np.newaxis], TERM, np.arange(TERM + 1))
        return np.array(list(map(managed_return, cash, balance)))

    def consensus(self) -> list[Chart]:
        """Among loans of middling risk, those on which the out-of-bag trees agree most and least."""
        curves = self.by_month(self.forest.predict_tree_incidence(self.matrix[:200])[:, :, 0])
        each = [trees[unseen] for trees, unseen in zip(curves, self.forest.oob_mask()[:200], strict=True)]
        middling = sorted(each, key=lambda trees: trees[:, -1].mean())[50:150]
        ordered = sorted(middling, key=lambda trees: trees[:, -1].std())
        caption = "Kaplan-Meier curves from the trees that did not see the loan."
        titles = {"A loan on which the trees agree": ordered[0], "A wildcard": ordered[-1]}
        charts = [survival_chart(title, tree_lines(trees), caption) for title, trees in titles.items()]
        for chart in charts:  # Each on a scale of its own, the two spreads would look alike.
            chart["y_min"] = float(min(trees.min() for trees in titles.values()))
        return charts


def sections() -> list[Section]:
    loans, _, _ = book.read(LENDING_CLUB, also=inference.columns(LENDING_CLUB))
    offered = loans[loans.in_policy & (loans.histories.term == TERM)]
    end = FIRST_UNTOUCHED
    if not _enough(offered.between(0, end)) and len(offered):  # Without the study's years, take the earlier half.
        end = int(np.median(offered.histories.issued)) + 1
    cohort, later = offered.between(0, end).sample(_MAX_LOANS), offered.between(end).sample(_MAX_LATER)
    if not _enough(cohort):
        raise NotEnoughData(
            f"It needs a cohort of {_MIN_LOANS} {TERM}-month loans with {fitting.MIN_DEFAULTS} defaults, and "
            f"has {len(cohort):,} with {cohort.defaults:,}. Add data with `loanforest load FILE`."
        )

    his, ours = StudyForest.fit(cohort), fitting.fit(cohort)
    out_of_bag, grades = ours.out_of_bag(), plots.by_grade(LENDING_CLUB, cohort.grade_group)
    scores = {"the study's forest": his.expected_returns(cohort.histories.rate), "the served model": out_of_bag.annual}
    ranked = importance.importances(
        LENDING_CLUB, his.encoder.features, his.encoder.by_feature(his.forest.feature_importances_)
    )
    results = _results(cohort, grades, scores, ranked, same_years=end == FIRST_UNTOUCHED)

    issued, all_scores = cohort.histories.issued, out_of_bag.annual
    if later.defaults:
        projection, _ = ours.model.predict(later.listings)
        risks = {
            "The study's forest": his.forest.predict(his.encoder.transform(later.listings)),
            "The served model": projection.default_probability,
            "The interest rate alone": later.histories.rate,
        }
        results["tables"].append(_concordance(later.histories, risks))
        issued, all_scores = np.r_[issued, later.histories.issued], np.r_[all_scores, projection.annual]

    cutoffs = ranking.tier_cutoffs(out_of_bag.annual)
    parts = [
        plots.grades_section(cohort.histories, grades, f"{TERM}-month loans of the cohort"),
        plots.tree_section(his.forest, his.encoder),
        Section(
            title="Agreement and importance",
            charts=[*his.consensus(), importance_chart(ranked, "What the study's forest relies on")],
        ),
        plots.selection_section(cohort.histories, grades, out_of_bag, cutoffs),
        plots.tiers_section(issued, all_scores, cutoffs),
    ]
    for part in parts:
        part["title"] = f"Second study: {part['title'][0].lower()}{part['title'][1:]}"
    return [results, *parts]


def _default_only(loans: Histories) -> tuple[NDArray, NDArray]:
    """Event and time with no competing risk: a loan repaid early has survived its term."""
    failed = loans.ending == histories.DEFAULTED
    return failed, np.where(failed, loans.months, loans.watched)


def _enough(cohort: Book) -> bool:
    return len(cohort) >= _MIN_LOANS and cohort.defaults >= fitting.MIN_DEFAULTS


def _results(
    cohort: Book, grades: plots.Grades, scores: dict[str, Floats], ranked: list[Measured], same_years: bool
) -> Section:
    loans, lennon = cohort.histories, inference.infer(LENDING_CLUB, cohort.listings, count_recoveries=True)

    def row(name: str, published: str, rows: NDArray) -> list[str]:
        basket = Basket.of(loans[rows])
        low, high = basket.interval()
        flattered = Basket.of(lennon[rows]).managed(prepaid_twice=True)
        return [name, published, f"{flattered:.2%}", f"{basket.managed():.2%}", f"{low:.1%} to {high:.1%}"]

    rows = [row(name, PUBLISHED_GRADES[name], each) for name, each in grades.items() if name in PUBLISHED_GRADES]
    rows.append(row("Every loan", "", np.ones(len(loans), dtype=bool)))
    for name, score in scores.items():
        top = score >= np.quantile(score, 1 - ranking.PICKED_SHARE)
        rows.append(row(f"Gold and Silver, {name}", PUBLISHED_TOP, top))

    span = months.span(month_name(int(loans.issued[0])), month_name(int(loans.issued[-1])))
    places = {item["feature"]: place for place, item in enumerate(ranked, 1)}
    covariate = (
        f"State unemployment is number {places[unemployment.FEATURE]} of {len(places)} (the study: number 4)."
        if unemployment.FEATURE in places
        else "State unemployment, the study's fourth, is not loaded."
    )
    text = [
        f"The cohort is {len(cohort):,} {TERM}-month loans within the credit policy, from {span}. "
        + (
            f"The study has {PUBLISHED_LOANS}."
            if same_years
            else "The study's own years are not loaded, so it differs."
        ),
        "Lennon's convention counts recoveries as instalments, and principal repaid early as both cash and balance "
        "for a month. It flatters returns, and nothing else in Loanforest uses it. Gold and Silver are the top "
        f"{ranking.PICKED_SHARE:.0%} by out-of-bag expected return.",
        f"In the study's forest the most important input is {ranked[0]['label'].lower()} (the study: interest rate). "
        + covariate,
    ]
    columns = ["Managed gross return", "Published", "Lennon's convention", "Ours", "95% interval"]
    return Section(
        title="Second study: optimal portfolios", text=text, tables=[Table(title="", columns=columns, rows=rows)]
    )


def _concordance(later: Histories, risks: dict[str, Floats]) -> Table:
    failed, time = _default_only(later)
    rows = [[name, f"{ml.concordance_index(failed, time, risk):.3f}"] for name, risk in risks.items()]
    return Table(title=f"On the {len(later):,} later loans", columns=["Fitted on the cohort", "Concordance"], rows=rows)
