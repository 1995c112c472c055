"""When will this loan default or prepay, and what will it return? Answered from the listing alone."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from loanforest.lending import months, progress
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.cashflows.histories import DEFAULTED
from loanforest.lending.evaluation import assessment
from loanforest.lending.lendingclub.unemployment import FEATURE, Unemployment
from loanforest.lending.modelling.applicability import Domain
from loanforest.lending.profile import SNAPSHOT, Profile
from loanforest.lending.reporting.reports import Report
from loanforest.lending.tasks.base import Model, Options
from loanforest.lending.tasks.survival import book, fitting, haircut, plots, ranking, testing
from loanforest.lending.tasks.survival.hazard_model import HazardModel
from loanforest.lending.tasks.survival.walk_forward import Correction

MIN_ROWS = 300
MAX_ROWS = 400_000
WILDCARD_SHARE = 0.1
_CAUTIOUS = "expected_return is the cautious figure"
_AT_ISSUE = "the chance at issue: see `loanforest losses` for the chance from now on"
_REMARKS = pl.Series([None, _CAUTIOUS, _AT_ISSUE, f"{_CAUTIOUS}; {_AT_ISSUE}"])


@dataclass(eq=False)
class SurvivalModel(Model):
    task = "survival"
    outputs = (
        *("default_probability", "expected_return", "return_sd", "score", "tier"),
        *("total_return", "wildcard", "cautious"),
    )

    profile: Profile
    hazard_model: HazardModel
    unemployment: Unemployment
    correction: Correction
    average_return: float  # of the training loans, corrected
    cutoffs: Floats  # the least score of each tier
    wildcard_from: float  # the variance between the trees
    domain: Domain
    report: Report

    def __post_init__(self) -> None:
        self.required = _required(self.profile, self.hazard_model.encoder.columns)

    @classmethod
    def train(cls, options: Options) -> Self:
        profile = options.profile
        loans, selection, unemployment = book.read(
            profile, options.as_of, [*assessment.document_columns(profile), SNAPSHOT]
        )
        if len(loans) < MIN_ROWS or loans.defaults < fitting.MIN_DEFAULTS:
            raise selection.too_little(
                f"it needs {MIN_ROWS} usable loans and {fitting.MIN_DEFAULTS} known defaults, and has "
                f"{len(loans):,} and {loans.defaults:,}"
            )
        test = testing.hold_out(loans, selection, options.engine)

        with progress.bar("Fitting on all months", 3, "steps") as bar:
            fit = fitting.fit(loans.sample(MAX_ROWS), options.engine)
            bar.update()
            in_policy = fit.book.in_policy
            out_of_bag, correction = fit.out_of_bag(), Correction.learn(test.folds)
            offered = out_of_bag.of(in_policy)
            cutoffs = ranking.tier_cutoffs(offered.annual)
            bar.update()
            findings = testing.findings(test, fit, out_of_bag, cutoffs, options.engine)
            findings.sections.append(plots.tiers_section(fit.book.histories.issued[in_policy], offered.annual, cutoffs))
            bar.update()
        selection.count(f"Beyond a random sample of {MAX_ROWS:,}", len(loans) - len(fit.book))
        selection.rows = fit.book.listings

        # A file loses nothing by lacking a column that never varied in training.
        used = fit.model.encoder.columns
        varying = [name for name in used if name in _required(profile, used) or loans.listings[name].n_unique() > 1]
        domain = Domain.fit(profile, loans.listings, list(dict.fromkeys([*_required(profile, used), *varying])))
        # Drift is measured on all loans of the test months, though only those of the holdout are scored.
        train, recent, holdout = loans.between(0, test.start), loans.between(test.start), test.holdout.book
        report = assessment.report(
            profile, "Survival and returns", selection, train.listings, recent.listings, book.inputs(profile), findings
        )
        report["held_out"] = assessment.period(profile, holdout.listings)
        model = cls(
            profile,
            fit.model.with_background(fit.book.listings),
            unemployment,
            correction,
            float(correction.apply(offered.annual).mean()),
            cutoffs,
            float(np.quantile(offered.tree_variance, 1 - WILDCARD_SHARE)),
            replace(domain, last_month=months.iso(options.as_of)) if options.as_of else domain,
            report,
        )
        predicted = test.holdout.figures["default_probability"].to_numpy()
        defaulted = holdout.histories.ending == DEFAULTED
        model.held_out = assessment.HeldOut(fit.book.listings, holdout.listings, defaulted, predicted)
        return model

    @cached_property
    def columns(self) -> list[str]:
        used = self.hazard_model.encoder.columns
        regional = self.profile.names("region", "issued") if FEATURE in used else []
        return list(dict.fromkeys([*(name for name in used if name != FEATURE), *regional, *self.required]))

    def prepare(self, listings: pl.DataFrame) -> pl.DataFrame:
        """As the hazard model takes them."""
        return self.unemployment.add_to(self.profile, listings)

    def predict(self, frame: pl.DataFrame) -> pl.DataFrame:
        frame = self.prepare(frame)
        projection, _ = self.hazard_model.predict(frame)
        expected = self.correction.apply(projection.annual)
        cautious = haircut.applies(self.domain, frame)
        answers = {
            "default_probability": projection.default_probability,
            "expected_return": np.where(cautious, haircut.apply(expected, self.average_return), expected),
            "return_sd": projection.total_sd,
            "score": projection.annual,
            "tier": ranking.tiers(projection.annual, self.cutoffs),
            "total_return": projection.total,
            "wildcard": projection.tree_variance >= self.wildcard_from,
            "cautious": cautious,
        }
        if len(frame) == 1:
            unlike = pl.Series([self.domain.note(frame.row(0, named=True))], dtype=pl.String)
        else:
            unlike = self.domain.notes(frame)
        statuses = [name for name in self.profile.names("status") if name in frame]
        issued = frame[statuses[0]].is_not_null().to_numpy() if statuses else False
        own = _REMARKS.gather(cautious.to_numpy() + 2 * issued)
        note = pl.coalesce(pl.concat_str(unlike, own, separator="; "), unlike, own)
        return pl.DataFrame(answers).with_columns(note=note)

    def to_state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).to_state() for name in ("hazard_model", "unemployment", "domain")}
        plain = {name: getattr(self, name) for name in ("average_return", "cutoffs", "wildcard_from")}
        return parts | plain | {"correction": asdict(self.correction)}

    @classmethod
    def from_state(cls, profile: Profile, state: dict[str, Any], report: Report) -> Self:
        return cls(
            profile,
            HazardModel.from_state(profile, state["hazard_model"]),
            Unemployment.from_state(state["unemployment"]),
            Correction(**state["correction"]),
            state["average_return"],
            state["cutoffs"],
            state["wildcard_from"],
            Domain.from_state(profile, state["domain"]),
            report,
        )


def _required(profile: Profile, used: list[str]) -> list[str]:
    roles = ("amount", "term", "rate")
    return [name for name, c in profile.stored.items() if c.role in roles or (c.required and name in used)]
