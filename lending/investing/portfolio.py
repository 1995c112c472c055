"""From listings and a budget to the picks, and to what they can be expected to earn."""

import io
from dataclasses import dataclass
from typing import BinaryIO, TypedDict

import numpy as np
import polars as pl

from lending import features, files, months, spreadsheet
from lending.amortization import Floats
from lending.errors import UserError
from lending.investing import selection, simulation
from lending.investing.simulation import Scenarios, Spread
from lending.synthetic import loans as invented
from lending.tasks import scoring
from lending.tasks.base import About
from lending.tasks.survival import SurvivalModel
from models.columns import schema

EXAMPLE_LISTINGS = 600
NOTE = 25.0
NOTE_LIMITS = 1, 40_000
LARGEST_BUDGET = 10_000_000
ENOUGH_LOANS = 100  # from about here, the economy moves a portfolio's return more than its own luck does

DESCRIBED = ("id", "grade", "sub_grade", "term", "rate", "amount", "left_to_fund", "state", "purpose")


@dataclass(frozen=True)
class Order:
    """Money is in dollars. The caps for a grade and a state are percentages of the budget."""

    budget: float
    note: float = NOTE
    max_per_loan: float | None = None
    max_grade_percent: float | None = None
    max_state_percent: float | None = None

    def __post_init__(self) -> None:
        limits = {
            "note size": (self.note, *NOTE_LIMITS, "dollars"),
            "budget": (self.budget, self.note, LARGEST_BUDGET, "dollars, enough for a note"),
            "cap for a loan": (self.max_per_loan, self.note, LARGEST_BUDGET, "dollars, enough for a note"),
            "cap for a grade": (self.max_grade_percent, 1, 100, "percent"),
            "cap for a state": (self.max_state_percent, 1, 100, "percent"),
        }
        for name, (value, low, high, unit) in limits.items():
            if value is not None and not low <= value <= high:
                raise UserError(f"The {name} must be from {low:,.10g} to {high:,.10g} {unit}, but is {value:,.10g}.")

    def notes_in(self, dollars: Floats | float) -> Floats:
        return np.floor(np.asarray(dollars) / self.note + 1e-9)


class Summary(TypedDict):
    """Returns are annual and net."""

    budget: float
    invested: float
    loans: int
    listings: int
    expected_return: float  # the figure to lead with
    cautious: bool  # whether that is the cautious figure for any of the picks
    return_if_like_training: float
    return_if_edge_fades: float
    low: float  # these three are those of the `correlated` scenario
    high: float
    loss_probability: float
    scenarios: dict[str, Spread]
    warnings: list[str]
    model: About


@dataclass(frozen=True)
class Portfolio:
    ranked: pl.DataFrame  # every listing, best first, with its `row` in the file (from 1) and the dollars to `invest`
    summary: Summary
    draws: Scenarios

    @property
    def picks(self) -> pl.DataFrame:
        return self.ranked.filter(pl.col("invest") > 0)

    def write_csv(self, file: BinaryIO, *, every_listing: bool = False) -> None:
        spreadsheet.write_csv(self.ranked if every_listing else self.picks, file)


def columns(model: SurvivalModel) -> list[str]:
    """What to read from a listings file."""
    return [*DESCRIBED, *model.required, *model.columns, "status"]


def example_listings(model: SurvivalModel) -> pl.DataFrame:
    """Invented listings, always the same for a model, and within the range of what it has learned from."""
    month = months.parse(model.report["data"]["last_month"])
    text = invented.loans(np.random.default_rng(0), EXAMPLE_LISTINGS, month, first_id=1001).write_csv()
    listings = files.read_for_scoring(io.BytesIO(text.encode()), columns=set(columns(model)) - {"status"})
    return listings.remove(pl.any_horizontal(test for test, _ in model.caution.reasons(listings.columns)))


def rank(model: SurvivalModel, listings: pl.DataFrame) -> pl.DataFrame:
    """Each listing's description and scores, best first. Those that cannot be scored come last."""
    described = [
        pl.col(name) if name in listings.columns else pl.lit(None, kind).alias(name)
        for name, kind in schema(DESCRIBED).items()
    ]
    scores = scoring.score(model, listings)
    scored = listings.select(described).hstack(scores).with_row_index("row", 1)
    return scored.sort("expected_return", descending=True, nulls_last=True, maintain_order=True).with_row_index(
        "rank", 1
    )


def build(model: SurvivalModel, listings: pl.DataFrame, order: Order) -> Portfolio:
    ranked = rank(model, listings)
    notes = _choose(ranked, order)
    ranked = ranked.insert_column(3, pl.Series("invest", notes * float(order.note)).round(2))
    picks = ranked.filter(notes > 0)
    dollars, picked = picks["invest"].to_numpy(), listings[picks["row"] - 1]

    def mean(values: Floats) -> float:
        return float(np.average(values, weights=dollars))

    usual, expected = model.correction.apply(picks["score"].to_numpy()), mean(picks["expected_return"].to_numpy())
    _, risks = model.forecaster.forecast(model.unemployment.add_to(picked[simulation.stand_ins(len(picked))]))
    draws = simulation.simulate(risks, dollars, expected)
    scenarios = {name: simulation.spread(each) for name, each in draws._asdict().items()}
    summary = Summary(
        budget=order.budget,
        invested=round(float(dollars.sum()), 2),
        loans=len(picks),
        listings=len(ranked),
        expected_return=expected,
        cautious=picks["cautious"].any(),
        return_if_like_training=mean(usual),
        return_if_edge_fades=mean(model.caution.apply(usual)),
        low=scenarios["correlated"]["low"],
        high=scenarios["correlated"]["high"],
        loss_probability=scenarios["correlated"]["loss_probability"],
        scenarios=scenarios,
        warnings=[],
        model=model.about(),
    )
    summary["warnings"] = [
        *_about_caution(model, picked, summary),
        *_about_size(order, summary),
        *_about_file(model, listings, ranked),
    ]
    return Portfolio(ranked, summary, draws)


def _choose(ranked: pl.DataFrame, order: Order) -> selection.Counts:
    """The notes to buy in each listing."""
    worth_buying = (pl.col("expected_return") > 0) & ~_repeated()
    most = pl.min_horizontal("left_to_fund", "amount", pl.lit(order.max_per_loan or order.budget))
    room = order.notes_in(ranked.select(pl.when(worth_buying).then(most).otherwise(0)).to_series().to_numpy())
    if not room.any():
        raise UserError(
            f"None of the {len(ranked):,} listings is both expected to earn a profit and has ${order.note:,.10g} left "
            "to fund. Try other listings or a smaller note."
        )
    caps = [
        _cap(ranked[name], percent, order)
        for name, percent in (("grade", order.max_grade_percent), ("state", order.max_state_percent))
        if percent is not None
    ]
    needed = selection.loans_needed(ranked["total_return"].to_numpy(), ranked["return_sd"].to_numpy())
    return selection.allocate(needed, room.astype(np.int64), int(order.notes_in(order.budget)), caps)


def _repeated() -> pl.Expr:
    return pl.col("id").is_not_null() & ~pl.col("id").is_first_distinct()


def _cap(group: pl.Series, percent: float, order: Order) -> selection.Cap:
    if group.is_null().all():
        raise UserError(f"The listings do not give a {group.name}, so it cannot be capped. Add it, or drop that cap.")
    notes = int(order.notes_in(order.budget * percent / 100))
    if notes == 0:
        raise UserError(f"The cap for a {group.name}, {percent:g}% of the budget, is less than one note. Raise it.")
    return selection.Cap(group.rank("dense").fill_null(0).to_numpy().astype(np.int64), notes)


def _about_caution(model: SurvivalModel, picked: pl.DataFrame, summary: Summary) -> list[str]:
    counts = {why: picked.select(test.sum()).item() for test, why in model.caution.reasons(picked.columns)}
    reasons = [f"{_some(count, len(picked))} {why}" for why, count in counts.items() if count]
    if not reasons:
        return []
    return [
        f"This is a cautious figure, marked down from {summary['return_if_like_training']:.1%}. Of the picks, "
        f"{'; '.join(reasons)}. Rates and borrowers drift, so such loans are assumed to keep a third of their edge."
    ]


def _some(count: int, total: int) -> str:
    return "one is" if count == 1 else "all are" if count == total else f"{count:,} are"


def _about_size(order: Order, summary: Summary) -> list[str]:
    warnings, loans = [], summary["loans"]
    if order.notes_in(order.budget) < ENOUGH_LOANS:
        warnings.append(
            f"This budget is too small to diversify: with {loans:,} {'loan' if loans == 1 else 'loans'}, a default or "
            f"two decides the result. {ENOUGH_LOANS} loans would take ${ENOUGH_LOANS * order.note:,.0f}."
        )
    elif loans < ENOUGH_LOANS:
        warnings.append(
            f"Only {loans:,} of these listings could be bought, too few to diversify well. Spread the budget over "
            f"later listings until it holds {ENOUGH_LOANS} loans."
        )
    elif loans > summary["listings"] / 2:
        warnings.append(
            "This budget buys most of the listings, so it gains little by choosing. A larger note buys fewer."
        )
    if (left := order.budget - summary["invested"]) >= order.note:
        warnings.append(
            f"${left:,.0f} is not invested: the loans worth buying have no more left to fund, or a cap stops them. The "
            "returns are on the money invested."
        )
    return warnings


def _about_file(model: SurvivalModel, listings: pl.DataFrame, ranked: pl.DataFrame) -> list[str]:
    warnings = []
    if unscored := ranked["score"].null_count():
        warnings.append(f"Listings passed over for want of an amount, term, income or rate: {unscored:,}.")
    if repeats := ranked.select(_repeated().sum()).item():
        warnings.append(f"Listings passed over because they repeat another's id: {repeats:,}.")
    if absent := [
        name for name in model.familiar.usually_known if name in scoring.absent_columns(model, listings.columns)
    ]:
        warnings.append(
            f"The scores are less sure, as the listings lack: {', '.join(map(features.label, absent)).lower()}."
        )
    if "status" in listings.columns and listings["status"].is_not_null().any():
        warnings.append("These loans have already been issued. They are scored as they stood when listed.")
    return warnings
