"""How the lender's decisions, and the model's, fall on each group of a protected column."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from loanforest.lending.evaluation import metrics
from loanforest.lending.evaluation.assessment import TARGET, HeldOut
from loanforest.lending.evaluation.calibration import Group
from loanforest.lending.evaluation.document import segments
from loanforest.lending.evaluation.document.groups import BLANK, Groups, by_column
from loanforest.lending.evaluation.drift import Reference
from loanforest.lending.modelling import features
from loanforest.lending.profile import Profile, Use
from loanforest.lending.reporting.charts import Section, Table
from loanforest.lending.reporting.reports import Fairness, GroupRate

FOUR_FIFTHS = 0.8
MIN_ROWS = 100
MAX_GROUPS = 30
MAX_ROWS = 50_000  # for the search for stand-ins
ACCEPTED = 0.8  # the share of loans that a model of default is taken to approve
ONE_SIDED = 0.3  # a wider gap between the decisions' shares of blanks is the files' doing, and not the applicants'


def approval_rates(groups: Groups, approved: np.ndarray) -> list[GroupRate]:
    """Each group's rate, and its ratio to the highest among the groups that are large enough to judge."""
    rates = {name: float(approved[rows].mean()) for name, rows in groups.items()}
    judged = [name for name, rows in groups.items() if len(rows) >= MIN_ROWS]
    highest = max((rates[name] for name in judged if name != BLANK), default=0)
    found = []
    for name, rate in rates.items():
        ratio = rate / highest if highest else None
        flagged = name in judged and ratio is not None and ratio < FOUR_FIFTHS
        small = name not in judged
        found.append(
            GroupRate(group=name, rows=len(groups[name]), rate=rate, ratio=ratio, flagged=flagged, too_small=small)
        )
    return found


def cramers_v(first: np.ndarray, second: np.ndarray) -> float:
    """How strongly two sets of group numbers go together, from 0 to 1, with Bergsma's correction for chance."""
    width = second.max() + 1
    table = np.bincount(first * width + second, minlength=(first.max() + 1) * width).reshape(-1, width)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    rows, freedom = len(first), np.array(table.shape) - 1
    phi = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1 - freedom.prod() / max(rows - 1, 1)
    smaller = (freedom - freedom**2 / max(rows - 1, 1)).min()
    return float(np.sqrt(max(phi, 0) / smaller)) if smaller > 0 else 0.0


def assess(
    profile: Profile, task: str, held_out: HeldOut, inputs: Sequence[str]
) -> tuple[list[Fairness], list[Section]]:
    test = held_out.test
    protected = [name for name, c in profile.stored.items() if c.use is Use.PROTECTED and name in held_out.fitted]
    protected = [name for name in protected if name in test.columns and held_out.fitted[name].count()]
    if not protected:
        return [], [
            Section(title="Fairness", text=["The data has no protected column, so fairness cannot be measured."])
        ]
    deciding = task == "approval"
    accepted, rule = _model_decisions(held_out, deciding)
    sample = held_out.fitted.gather_every(1 + len(held_out.fitted) // MAX_ROWS)
    binned = {each.name: Reference.of(each).groups(each) for each in features.values(profile, sample, inputs)}
    found, sections = [], []
    for name in protected:
        title = f"Fairness: {profile.columns[name].label}"
        if deciding and _one_sided(held_out.fitted[name], held_out.fitted[TARGET]):
            cause = "It is filled in far more often for one decision than the other, so the rates would mislead."
            sections.append(Section(title=title, text=[cause]))
            continue
        groups = by_column(profile, test[name], bands=5)
        lenders = []
        if deciding:
            lenders = approval_rates(by_column(profile, held_out.fitted[name], 5), held_out.fitted[TARGET].to_numpy())
        stand_ins = _stand_ins(profile, by_column(profile, sample[name], bands=5), binned)
        found.append(Fairness(column=name, lender=lenders, model=approval_rates(groups, accepted), stand_ins=stand_ins))
        sections.append(_section(title, found[-1], rule, _accuracy(groups, held_out)))
    return found, sections


def _model_decisions(held_out: HeldOut, deciding: bool) -> tuple[np.ndarray, str]:
    if deciding:
        cut = np.quantile(held_out.predicted, 1 - held_out.truth.mean())
        rule = (
            f"The model is taken to approve about as many as the lender did: those with a chance of {cut:.1%} or more."
        )
        return held_out.predicted >= cut, rule
    cut = np.quantile(held_out.predicted, ACCEPTED)
    limit = (
        f"a chance of default up to {cut:.1%}" if held_out.truth.dtype == bool else f"a grade number up to {cut:.1f}"
    )
    rule = f"The model is taken to approve about the safest {ACCEPTED:.0%}: those with {limit}."
    return held_out.predicted <= cut, f"{rule} It knows only loans that were made, so not the lender's own decisions."


def _one_sided(values: pl.Series, approved: pl.Series) -> bool:
    blank, yes = values.is_null().to_numpy(), approved.to_numpy()
    return bool(abs(blank[yes].mean() - blank[~yes].mean()) > ONE_SIDED)


def _stand_ins(profile: Profile, groups: Groups, binned: dict[str, np.ndarray]) -> list[tuple[str, float]]:
    group = np.empty(sum(map(len, groups.values())), np.int64)
    for number, rows in enumerate(groups.values()):
        group[rows] = number
    strengths = [(features.label(profile, name), cramers_v(group, bins)) for name, bins in binned.items()]
    return sorted(strengths, key=lambda pair: -pair[1])[:5]


def _accuracy(groups: Groups, held_out: HeldOut) -> dict[str, list[str]]:
    if held_out.truth.dtype != bool:
        return {}
    cells = {}
    for name in sorted(groups, key=lambda name: -len(groups[name]))[:MAX_GROUPS]:
        truth, predicted = held_out.truth[groups[name]], held_out.predicted[groups[name]]
        auc = segments.TOO_FEW
        if segments.can_rank(truth):
            auc = segments.with_interval(metrics.metric("", metrics.auc(truth, predicted), limits=(0, 1)))
        cells[name] = [f"{len(truth):,}", auc, *segments.calibration_cells(Group.of(truth, predicted))]
    return {name: cells[name] for name in groups if name in cells}


def _rates_table(title: str, rates: list[GroupRate]) -> Table:
    shown = sorted(rates, key=lambda each: (not each["flagged"], -each["rows"]))[:MAX_GROUPS]
    rows = [
        [
            *(each["group"], f"{each['rows']:,}", f"{each['rate']:.1%}"),
            "" if each["ratio"] is None else f"{each['ratio']:.2f}",
            "too small to judge" if each["too_small"] else "under four fifths" * each["flagged"],
        ]
        for each in rates
        if each in shown
    ]
    title += f" ({len(shown)} of {len(rates):,} groups)" * (len(shown) < len(rates))
    return Table(title=title, columns=["Group", "Rows", "Approved", "Ratio to the highest", "Reading"], rows=rows)


def _finding(whose: str, rates: list[GroupRate]) -> str:
    flagged = [each["group"] for each in rates if each["flagged"]]
    if sum(not each["too_small"] and each["group"] != BLANK for each in rates) < 2:
        return f"In {whose} decisions, fewer than two groups have the {MIN_ROWS} rows needed to judge."
    if not flagged:
        return f"In {whose} decisions, no group of {MIN_ROWS} rows or more is under four fifths of the highest rate."
    named = "; ".join(flagged[:8]) + (f"; and {len(flagged) - 8} more" if len(flagged) > 8 else "")
    return f"In {whose} decisions, these groups are under four fifths of the highest approval rate: {named}."


def _section(title: str, found: Fairness, rule: str, accuracy: dict[str, list[str]]) -> Section:
    text, tables = [], []
    if found["lender"]:
        text.append(_finding("the lender's own", found["lender"]))
        tables.append(_rates_table("The lender's decisions", found["lender"]))
    text += [
        f"{_finding('the model’s', found['model'])} {rule}",
        "A gap is a reason to look, and no proof of its cause.",
    ]
    tables.append(_rates_table("The model's decisions, on held-out rows", found["model"]))
    if accuracy:
        columns = ["Group", "Rows", "AUC", "Predicted", "Observed", "Reading"]
        tables.append(Table(title="Accuracy by group", columns=columns, rows=[[k, *v] for k, v in accuracy.items()]))
    rows = [[label, f"{strength:.2f}"] for label, strength in found["stand_ins"]]
    tables.append(Table(title="Inputs that most stand in for it", columns=["Input", "Cramér's V (0 to 1)"], rows=rows))
    return Section(title=title, text=text, tables=tables)
