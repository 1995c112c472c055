"""A scorecard's bins, as conditions on an input's value, and as a table for people."""

from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from loanforest.lending.errors import UserError
from loanforest.lending.modelling import features
from loanforest.lending.modelling.features import Encoder
from loanforest.lending.modelling.scorecard import Characteristic, Scorecard
from loanforest.lending.profile import Type
from loanforest.lending.tasks.base import Model
from loanforest.lending.tasks.pipeline_model import PipelineModel


@dataclass(frozen=True)
class Bin:
    """Either some `values`, or the numbers from `low` and below `high`."""

    points: int
    values: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        ends = [f"{word} {end:.10g}" for word, end in (("from", self.low), ("below", self.high)) if end is not None]
        return "; ".join(self.values) or ", ".join(ends) or "any value"


def cards(model: Model) -> dict[str, tuple[Scorecard, Encoder]]:
    """By name. The default model of a priced book has a second card, for a row with no grade or rate."""
    pipelines = model.pipelines if isinstance(model, PipelineModel) else []
    found = [(each.learner, each.encoder) for each in pipelines if isinstance(each.learner, Scorecard)]
    if not found:
        raise UserError(
            f"Only a scorecard can be exported, and version {model.version} of the {model.task} model is not one. "
            f"Train one with `loanforest train {model.task} --model scorecard`, or give its --version."
        )
    return dict(zip(("main", "before pricing"), found, strict=False))


def bins(encoder: Encoder, each: Characteristic) -> list[Bin]:
    """Without the last, which takes blanks and every other value."""
    points, profile = each.points[:-1].tolist(), encoder.profile
    if each.edges is None:
        named = list(zip(encoder.categories[each.feature], points, strict=True))
        return [Bin(value, tuple(name for name, own in named if own == value)) for value in sorted(set(points))]
    ranges = [Bin(value, (), *ends) for value, ends in zip(points, pairwise([None, *each.edges, None]), strict=True)]
    if each.feature in profile.names("grade"):
        numbered = list(enumerate(profile.grades, 1))
    elif each.feature in profile.columns and profile.columns[each.feature].type is Type.FLAG:
        numbered = [(0, "no"), (1, "yes")]
    else:
        return ranges
    return [
        Bin(
            part.points,
            tuple(name for at, name in numbered if (part.low or 0) <= at < (part.high or len(numbered) + 1)),
        )
        for part in ranges
    ]


def points_table(model: Model) -> pl.DataFrame:
    rows: list[tuple[str, str, str, str, float | None, float | None, int]] = []
    for name, (card, encoder) in cards(model).items():
        rows.append((name, "", "Base points", "every row", None, None, card.base))
        for each in card.characteristics:
            start = name, each.feature, features.label(model.profile, each.feature)
            rows += [(*start, str(part), part.low, part.high, part.points) for part in bins(encoder, each)]
            rows.append(
                (*start, "blank" if each.edges is not None else "blank or other", None, None, int(each.points[-1]))
            )
    words = dict.fromkeys(("card", "input", "label", "bin"), pl.String)
    return pl.DataFrame(rows, {**words, "from": pl.Float64, "below": pl.Float64, "points": pl.Int64}, orient="row")
