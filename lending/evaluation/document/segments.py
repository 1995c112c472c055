"""Held-out discrimination and calibration, by period, by segment and by decile."""

from collections.abc import Callable, Sequence

import numpy as np

from loanforest.lending.evaluation import metrics
from loanforest.lending.evaluation.assessment import HeldOut, month_of
from loanforest.lending.evaluation.calibration import Group
from loanforest.lending.evaluation.document.groups import Groups, by_column, by_period
from loanforest.lending.modelling import features
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.charts import Section, Table
from loanforest.lending.reporting.reports import Metric

MIN_ROWS, MIN_OF_EACH = 50, 5
MAX_GROUPS = 15
TOO_FEW = "too few to judge"


def with_interval(metric: Metric) -> str:
    return f"{metric['value']:z.3f} ({metric['low']:z.2f} to {metric['high']:z.2f})"


def can_rank(truth: np.ndarray) -> bool:
    return len(truth) >= MIN_ROWS and min(truth.sum(), (~truth).sum()) >= MIN_OF_EACH


def calibration_cells(group: Group) -> list[str]:
    reading = TOO_FEW if group.rows < MIN_ROWS else "missed" if group.misses else ""
    return [f"{group.predicted:.1%}", f"{group.observed:.1%} ({group.low:.1%} to {group.high:.1%})", reading]


def _segments(profile: Profile, held_out: HeldOut, ranked_inputs: Sequence[str]) -> dict[str, Groups]:
    test = held_out.test
    found = {"Period": by_period(month_of(profile, test))}
    if set(profile.names("grade")) & set(ranked_inputs):
        grades = by_column(profile, profile.by_role(test, "grade_group").to_series())
        found["Grade"] = {name: grades[name] for name in profile.group_names if name in grades}
    categories = [name for name in ranked_inputs if features.is_category(profile, name)][:2]
    for name in dict.fromkeys([*profile.names("term", "amount", "score"), *categories, *ranked_inputs[:1]]):
        # A column that is not an input may be known for one outcome only.
        if name in ranked_inputs and name in test.columns and name not in profile.names("grade"):
            found[profile.columns[name].label] = by_column(profile, test[name])
    largest = {title: sorted(each, key=lambda name: -len(each[name]))[:MAX_GROUPS] for title, each in found.items()}
    return {
        title: {name: rows for name, rows in groups.items() if name in largest[title]}
        for title, groups in found.items()
        if len(groups) > 1
    }


def sections(profile: Profile, held_out: HeldOut, ranked_inputs: Sequence[str]) -> list[Section]:
    segments = _segments(profile, held_out, ranked_inputs)
    truth, predicted = held_out.truth, held_out.predicted
    intro = f"Held-out rows, with 95% intervals in brackets. At most the {MAX_GROUPS} largest groups are shown."

    def tables(columns: list[str], cells: Callable[[np.ndarray, np.ndarray], list[str]]) -> list[Table]:
        return [
            Table(
                title=f"By {title[0].lower()}{title[1:]}" if title[1:].islower() else f"By {title}",
                columns=[title, "Rows", *columns],
                rows=[[name, f"{len(rows):,}", *cells(truth[rows], predicted[rows])] for name, rows in groups.items()],
            )
            for title, groups in segments.items()
        ]

    if truth.dtype != bool:
        errors = tables(["Mean error in grades", "Predicted less actual"], _errors)
        return [Section(title="Errors by period and segment", text=[intro], tables=errors)] if errors else []
    ranking = tables(["AUC", "Gini", "KS"], _ranking)
    calibrated = tables(["Predicted", "Observed", "Reading"], lambda *pair: calibration_cells(Group.of(*pair)))
    missed = "A group has missed when the prediction lies outside its interval and is off by over a tenth."
    return [
        *([Section(title="Ranking by period and segment", text=[intro], tables=ranking)] if ranking else []),
        Section(
            title="Calibration by decile and segment", text=[missed], tables=[_deciles(truth, predicted), *calibrated]
        ),
    ]


def _ranking(truth: np.ndarray, predicted: np.ndarray) -> list[str]:
    if not can_rank(truth):
        return [TOO_FEW, "", ""]
    found = metrics.of_ranking(truth, predicted)
    return [with_interval(found[name]) for name in ("auc", "gini", "ks")]


def _errors(truth: np.ndarray, predicted: np.ndarray) -> list[str]:
    if len(truth) < MIN_ROWS:
        return [TOO_FEW, ""]
    errors = predicted - truth
    return [with_interval(metrics.metric("", metrics.mean(e), limits=(-np.inf, np.inf))) for e in (abs(errors), errors)]


def _deciles(truth: np.ndarray, predicted: np.ndarray) -> Table:
    tenths = [rows for rows in np.array_split(np.argsort(predicted, kind="stable"), 10) if len(rows)]
    rows = [
        [str(number), f"{len(rows):,}", *calibration_cells(Group.of(truth[rows], predicted[rows]))]
        for number, rows in enumerate(tenths, 1)
    ]
    return Table(
        title="By decile, from the lowest", columns=["Decile", "Rows", "Predicted", "Observed", "Reading"], rows=rows
    )
