"""From listings and a budget to the picks, and to what they can be expected to earn."""

import io
from datetime import date
from functools import lru_cache

import numpy as np
import polars as pl

from loanforest.lending import months, readers
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.lendingclub.synthetic import loans as invented
from loanforest.lending.portfolio import caveats, simulation
from loanforest.lending.portfolio.schemas import Order, Portfolio, Summary
from loanforest.lending.tasks import scoring
from loanforest.lending.tasks.survival import ranking
from loanforest.lending.tasks.survival.model import SurvivalModel
from loanforest.models.columns import COLUMNS, Moment, schema

EXAMPLE_LISTINGS = 600

DESCRIBED = ("id", "grade", "sub_grade", "term", "rate", "amount", "left_to_fund", "state", "purpose")
LISTED = (*DESCRIBED, "issued", *(name for name, column in COLUMNS.items() if column.moment <= Moment.LISTING))


def columns(model: SurvivalModel) -> list[str]:
    """What to read from a listings file."""
    return [*DESCRIBED, *model.required, *model.columns, "status"]


def example_listings(model: SurvivalModel) -> pl.DataFrame:
    """Invented listings, always the same for a model, and within the range of what it has learned from."""
    listings = _invented(months.parse(model.report["data"]["last_month"]))
    return listings.remove(pl.any_horizontal(test for test, _ in model.caution.reasons(listings.columns)))


@lru_cache(maxsize=1)
def _invented(month: date) -> pl.DataFrame:
    text = invented.loans(np.random.default_rng(0), EXAMPLE_LISTINGS, month, first_id=1001).write_csv()
    listings = readers.read_for_scoring(LENDING_CLUB, io.BytesIO(text.encode()), columns=LISTED)
    return listings.select(column for column in listings if column.count())


def rank(model: SurvivalModel, listings: pl.DataFrame) -> pl.DataFrame:
    """Each listing's description and scores, best first. Those that cannot be scored come last."""
    described = [
        pl.col(name) if name in listings.columns else pl.lit(None, kind).alias(name)
        for name, kind in schema(DESCRIBED).items()
    ]
    scored = listings.select(described).hstack(scoring.score(model, listings)).with_row_index("row", 1)
    best_first = scored.sort("expected_return", descending=True, nulls_last=True, maintain_order=True)
    return best_first.with_row_index("rank", 1)


def build(model: SurvivalModel, listings: pl.DataFrame, order: Order) -> Portfolio:
    ranked = rank(model, listings)
    repeated = ranked["id"].is_not_null() & ~ranked["id"].is_first_distinct()
    notes = _choose(ranked, repeated, order)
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
        return_of_every_listing=float(ranked["expected_return"].filter(~repeated).drop_nulls().to_numpy().mean()),
        low=scenarios["correlated"]["low"],
        high=scenarios["correlated"]["high"],
        loss_probability=scenarios["correlated"]["loss_probability"],
        scenarios=scenarios,
        warnings=[],
        model=model.about(),
    )
    summary["warnings"] = [
        *caveats.about_caution(model, picked, summary),
        *caveats.about_size(order, summary),
        *caveats.about_file(model, listings, ranked["score"].null_count(), int(repeated.sum())),
    ]
    return Portfolio(ranked, summary, draws)


def _choose(ranked: pl.DataFrame, repeated: pl.Series, order: Order) -> ranking.Counts:
    """The notes to buy in each listing."""
    worth_buying = (pl.col("expected_return") > 0) & ~repeated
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
    needed = ranking.loans_needed(ranked["total_return"].to_numpy(), ranked["return_sd"].to_numpy())
    return ranking.allocate(needed, room.astype(np.int64), int(order.notes_in(order.budget)), caps)


def _cap(group: pl.Series, percent: float, order: Order) -> ranking.Cap:
    if group.is_null().all():
        raise UserError(f"The listings do not give a {group.name}, so it cannot be capped. Add it, or drop that cap.")
    notes = int(order.notes_in(order.budget * percent / 100))
    if notes == 0:
        raise UserError(f"The cap for a {group.name}, {percent:g}% of the budget, is less than one note. Raise it.")
    return ranking.Cap(group.rank("dense").fill_null(0).to_numpy().astype(np.int64), notes)
