"""Loans and rejections as one table of applications, in which nothing but the decision tells them apart.

A model will gladly learn how the two were recorded: which months, columns and cells only one side has.
"""

from collections.abc import Sequence
from datetime import date

import polars as pl

from loanforest.lending import months, store
from loanforest.lending.evaluation import assessment
from loanforest.lending.evaluation.assessment import MONTH, TARGET
from loanforest.lending.evaluation.holdout import Selection
from loanforest.lending.lendingclub import comparable
from loanforest.lending.modelling import features
from loanforest.lending.profile import Known, Profile
from loanforest.lending.tasks.trials import lacking

# A month whose rejections per loan stray this far from those of the months around it is partly missing from a file.
USUAL_RATIO = (0.6, 2.5)
CHANCE_LIMIT = 3  # standard errors, within which an odd month may be chance
# An input is one-sided if one side fills it in less than this share as often as the other. Within one file a blank can
# be a true reason to decline; between two, it is how the files were written.
MIN_FILLED, MIN_FILLED_IN_TWO_FILES = 0.25, 0.8


def inputs(profile: Profile) -> list[str]:
    """Where rejections have files of their own, only what those hold."""
    names = features.before_pricing(profile, "approval")
    shared = set(profile.rejections or profile.stored)
    return [name for name in names if shared.issuperset(features.columns_of(profile, [name]))]


def read(profile: Profile, as_of: date | None) -> tuple[Selection, dict[str, str]]:
    """The stored applications that can be learned from, and the inputs that cannot, with the reasons."""
    if not (profile.has("decision") or profile.rejections):
        raise lacking("approval", "it compares loans with rejections, and no column has the role decision.")
    if not store.summary(profile)["rejections"]:
        raise lacking("approval", "it compares loans with rejections, and no rejections are loaded.")
    columns = list(
        dict.fromkeys([*features.columns_of(profile, inputs(profile)), *assessment.document_columns(profile)])
    )
    loans = store.loans(profile, [name for name in columns if profile.columns[name].known is not Known.OUTCOME])
    columns = [name for name in loans.columns if name in (profile.rejections or loans.columns)]
    rejections, unread = (
        comparable.read_rejections(profile, columns) if profile.built_in else (store.rejections(profile, columns), {})
    )
    sides = [rows.with_columns(pl.lit(rows is loans).alias(TARGET)) for rows in (loans, rejections)]
    selection, one_sided = _guarded(profile, pl.concat(sides, how="diagonal"), as_of)
    for reason, rows in unread.items():
        selection.count(reason, rows)
    return selection, one_sided


def select(profile: Profile, rows: pl.DataFrame, as_of: date | None) -> Selection:
    if TARGET not in rows.columns:
        decided = {"approved": True, "declined": False}
        decision = profile.role("decision", rows.columns).replace_strict(decided, default=None, return_dtype=pl.Boolean)
        rows = rows.with_columns(decision.alias(TARGET))
    return _guarded(profile, rows, as_of)[0]


def _guarded(profile: Profile, rows: pl.DataFrame, as_of: date | None) -> tuple[Selection, dict[str, str]]:
    month = pl.coalesce(profile.role(role, rows.columns) for role in ("applied", "issued", "listed"))
    dated = rows.with_columns(month.alias(MONTH)).group_by(TARGET).agg(pl.col(MONTH).is_not_null().mean())
    if (dated.drop_nulls(TARGET)[MONTH] <= 0.5).any():  # the date of a loan alone would give the answer away
        month = pl.lit(None, pl.Date)
    selection = Selection(profile, "approval", rows.with_columns(month.alias(MONTH)), pl.col(MONTH))
    selection.keep(pl.col(TARGET).is_not_null(), "Neither approved nor declined")
    if profile.built_in:
        comparable.keep_comparable(selection)
    selection.keep_issued_by(as_of)
    if selection.month is not None:
        _keep_shared_months(selection)
    return selection, _one_sided(selection, inputs(profile))


def _keep_shared_months(selection: Selection) -> None:
    loans, rejections = pl.col("loans").cast(pl.Float64), pl.col("rejections").cast(pl.Float64)
    counts = selection.rows.group_by(MONTH).agg(loans=pl.col(TARGET).sum(), rejections=(~pl.col(TARGET)).sum())
    lone = (loans == 0) | (rejections == 0)
    if not selection.profile.rejections:  # in one file, a small month may have had only one answer
        missing_share = pl.when(loans == 0).then(loans.sum()).otherwise(rejections.sum()) / (loans + rejections).sum()
        lone &= (loans + rejections) * missing_share > CHANCE_LIMIT**2
    shared = counts.filter(~lone).sort(MONTH)
    selection.keep(pl.col(MONTH).is_in(shared[MONTH].to_list()), "A month that has only loans or only rejections")
    if selection.profile.rejections:
        ratio = (rejections / loans) / (rejections / loans).rolling_median(5, center=True, min_samples=1)
        sure = ratio.log().abs() > CHANCE_LIMIT * (1 / loans + 1 / rejections).sqrt()
        partial = shared.filter(~ratio.is_between(*USUAL_RATIO), sure)[MONTH].to_list()
        named = ", ".join(map(months.iso, partial[:6])) + (" and more" if len(partial) > 6 else "")
        selection.keep(~pl.col(MONTH).is_in(partial), f"A month that one file covers only in part ({named})")


def _one_sided(selection: Selection, names: Sequence[str]) -> dict[str, str]:
    """Finds the inputs that one side mostly lacks. Between two files, it also leaves out blanks that one side has."""
    profile, approved, found = selection.profile, selection.rows[TARGET], {}
    if approved.all() or not approved.any():
        return {}
    blanks = []
    for name in names:
        known = features.values(profile, selection.rows, [name]).to_series().is_not_null()
        loans, rejections = (known.filter(side).to_numpy().mean() for side in (approved, ~approved))
        least, most = sorted((loans, rejections))
        if least < most * (MIN_FILLED_IN_TWO_FILES if profile.rejections else MIN_FILLED):
            found[name] = (
                f"{loans:.0%} of loans have it and {rejections:.0%} of rejections, which gives the answer away"
            )
        elif profile.rejections and name in profile.columns and 1 - least > 10 * (1 - most):
            blanks.append(name)
    for name in blanks:
        label = features.label(profile, name)
        selection.keep(pl.col(name).is_not_null(), f"{label} is blank, which only one file's rows are")
    return found
