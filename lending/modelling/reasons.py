"""Why a row got its answer: how much each input moves the score, against the average applicant.

An input's contribution is the mean of two changes, both asked of the model itself: from giving the row the average
applicant's value, and from giving that applicant the row's value. That is its Shapley value against that
applicant wherever inputs interact only in pairs. Unlike TreeSHAP's, it can never go against a declared direction, and
it costs a batch prediction for each input whatever the learner.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from loanforest.lending.modelling import features
from loanforest.lending.modelling.pipeline import Group, Pipeline
from loanforest.lending.profile import Profile, Type
from loanforest.lending.reporting.money import money

REASONS = [f"reason_{rank}" for rank in range(1, 5)]
MIN_CONTRIBUTION = 0.01  # in log-odds or grades
MAX_INPUTS = 64  # of a wider book, only the most important are tried
SCORED_AT_ONCE = 20_000


def contributions(pipeline: Pipeline, X: np.ndarray, absent: frozenset[str], reference: np.ndarray) -> np.ndarray:
    """(rows, features), in the units of the score, against a `reference` row. An input that is not known has none."""
    names = [name for name in pipeline.encoder.features if name not in absent and name not in pipeline.unknowns.dates]
    if len(names) > MAX_INPUTS:
        names = sorted(names, key=lambda name: -pipeline.effect(name).size)[:MAX_INPUTS]
    places = np.array([pipeline.encoder.features.index(name) for name in names], np.intp)
    found = np.zeros((len(X), len(pipeline.encoder.features)), np.float32)
    gaps = list(pipeline.gaps(X, absent))
    for group in pipeline.groups(X, absent):
        typical = group.correction.fill(reference[None].copy())[0] if group.correction else reference
        found[np.ix_(np.arange(len(X))[group.rows], places)] = _of_group(pipeline, group, names, typical)
    for name, blank in gaps:
        found[blank, pipeline.encoder.features.index(name)] = 0
    return found


def _of_group(pipeline: Pipeline, group: Group, names: list[str], typical: np.ndarray) -> np.ndarray:
    X = np.ascontiguousarray(group.X)
    differs = (typical != X) & ~(np.isnan(X) & np.isnan(typical))
    spans = [pipeline.encoder.slices[name] for name in names]
    rows = [np.flatnonzero(differs[:, span].any(axis=1)) for span in spans]
    distinct = [_distinct(X[some, span]) for some, span in zip(rows, spans, strict=True)]

    def variants() -> Iterator[np.ndarray]:
        yield from (X, typical[None])
        for span, some, (values, _) in zip(spans, rows, distinct, strict=True):
            without, alone = X[some], np.repeat(typical[None], len(values), axis=0)
            without[:, span], alone[:, span] = typical[span], values
            yield from (without, alone)

    scores = _in_batches(group.score, variants())
    own, usual, found = next(scores), next(scores), np.zeros((len(X), len(names)))
    directions = pipeline.worse * pipeline.encoder.directions
    for i, (span, some, (_, which)) in enumerate(zip(spans, rows, distinct, strict=True)):
        change = (own[some] - next(scores) + next(scores)[which] - usual) / 2
        if directions[span.start]:  # models saved before directions were kept may go against one
            change[directions[span.start] * (X[some, span.start] - typical[span.start]) * change < 0] = 0
        found[some, i] = change
    return found


def _distinct(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of one feature's columns, and which of them each row is."""
    if len(block) < 2:
        return block, np.arange(len(block))
    _, first, which = np.unique(block @ np.arange(1, block.shape[1] + 1), return_index=True, return_inverse=True)
    return block[first], which


def _in_batches(score: Callable[[np.ndarray], np.ndarray], matrices: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Each matrix's scores. Small ones go together, since a call costs more than a row."""
    waiting: list[np.ndarray] = []

    def flush() -> list[np.ndarray]:
        sizes, together = np.cumsum([len(each) for each in waiting]), np.vstack(waiting)
        waiting.clear()
        return np.split(score(together) if len(together) else np.empty(0), sizes[:-1])

    for matrix in matrices:
        waiting.append(matrix)
        if sum(map(len, waiting)) >= SCORED_AT_ONCE:
            yield from flush()
    if waiting:
        yield from flush()


def reasons(pipeline: Pipeline, frame: pl.DataFrame) -> pl.DataFrame:
    """Up to four inputs that count against each row, worst first, each as "Label: value"."""
    encoder = pipeline.encoder
    X, absent = encoder.transform(frame), encoder.absent(frame.columns)
    harm = pipeline.worse * contributions(pipeline, X, absent, pipeline.average_applicant)
    harm = np.pad(harm, [(0, 0), (0, max(0, len(REASONS) - harm.shape[1]))])
    worst = np.argsort(-harm, axis=1, kind="stable")[:, : len(REASONS)]
    worst[np.take_along_axis(harm, worst, axis=1) < MIN_CONTRIBUTION] = -1
    texts, places = [pl.Series([None], dtype=pl.String)], np.zeros(worst.shape, np.int64)
    for feature in np.unique(worst[worst >= 0]):
        cited = worst == feature
        places[cited] = sum(map(len, texts)) + np.arange(np.count_nonzero(cited))
        texts.append(_worded(encoder.profile, encoder.features[feature], frame, np.nonzero(cited)[0]))
    together = pl.concat(texts, rechunk=True)
    return pl.DataFrame({name: together.gather(at) for name, at in zip(REASONS, places.T, strict=True)})


def _worded(profile: Profile, name: str, frame: pl.DataFrame, rows: np.ndarray) -> pl.Series:
    if name in profile.derived:
        values = features.values(profile, frame, [name]).to_series().gather(rows).cast(pl.Float64).round_sig_figs(3)
    else:
        values = frame[name].gather(rows) if name in frame.columns else pl.Series([None] * len(rows), dtype=pl.String)
    label, distinct = features.label(profile, name), values.drop_nulls().unique()
    blank = "none" if name in profile.columns and profile.columns[name].blank_means_none else "not given"
    texts = pl.Series([f"{label}: {shown(profile, name, value)}" for value in distinct], dtype=pl.String)
    return values.replace_strict(distinct, texts, default=f"{label}: {blank}", return_dtype=pl.String).cast(pl.String)


def shown(profile: Profile, name: str, value: float | str) -> str:
    """An input's value as a person would write it."""
    kind = profile.variable(name).type
    if isinstance(value, str):
        return value
    if kind is Type.FLAG:
        return "yes" if value else "no"
    if kind is Type.MONEY:
        return money(value, profile.currency, None)
    return f"{value:z,.10g}" + "%" * (kind is Type.PERCENT)
