"""From listings and a budget to the picks, and to what they can be expected to earn."""

from itertools import combinations

import numpy as np
import polars as pl

from loanforest.lending.cashflows import scenarios
from loanforest.lending.cashflows.amortization import Floats
from loanforest.lending.errors import UserError
from loanforest.lending.portfolio import allocation, caveats, simulation
from loanforest.lending.portfolio.allocation import Cap, Counts
from loanforest.lending.portfolio.listings import Absent, group_words, rank
from loanforest.lending.portfolio.schemas import Order, Portfolio, Summary
from loanforest.lending.profile import Profile
from loanforest.lending.reporting.money import money
from loanforest.lending.tasks.survival import haircut, ranking
from loanforest.lending.tasks.survival.model import SurvivalModel


def build(model: SurvivalModel, listings: pl.DataFrame, order: Order, absent: Absent = ()) -> Portfolio:
    profile = model.profile
    order.check(profile)
    ranked = rank(model, listings, absent)
    notes, binding = _choose(profile, ranked, order)
    ranked = ranked.insert_column(3, pl.Series("invest", notes * float(order.note)).round(2))
    picks = ranked.filter(notes > 0)
    invested, picked = notes[notes > 0].astype(np.float64) * order.note, listings[picks["row"] - 1]

    def mean(values: Floats) -> float:
        return float(np.average(values, weights=invested))

    usual, expected = model.correction.apply(picks["score"].to_numpy()), mean(picks["expected_return"].to_numpy())
    _, hazards = model.hazard_model.predict(model.prepare(picked[simulation.stand_ins(len(picked))]))
    outcomes = simulation.simulate(hazards, invested, expected, scenarios.recession(profile))
    spreads = {name: each.spread() for name, each in outcomes.items()}
    offered = ranked.filter(pl.col("repeats_row").is_null())
    summary = Summary.model_construct(
        budget=float(order.budget),
        invested=round(float(invested.sum()), 2),
        currency=profile.currency,
        loans=len(picks),
        listings=len(ranked),
        expected_return=expected,
        cautious=picks["cautious"].any(),
        return_if_like_training=mean(usual),
        return_if_edge_fades=mean(haircut.apply(usual, model.average_return)),
        return_of_every_listing=float(offered["expected_return"].drop_nulls().to_numpy().mean()),
        low=spreads["correlated"]["low"],
        high=spreads["correlated"]["high"],
        loss_probability=spreads["correlated"]["loss_probability"],
        scenarios=spreads,
        warnings=[],
        model=model.about(),
    )
    summary.warnings = [
        *caveats.about_haircut(model, picked, summary),
        *caveats.about_size(order, summary),
        *caveats.about_idle_money(order, summary, binding),
        *caveats.about_file(model, listings, ranked),
    ]
    return Portfolio(profile, ranked, summary, {name: each.draws for name, each in outcomes.items()})


def _choose(profile: Profile, ranked: pl.DataFrame, order: Order) -> tuple[Counts, list[list[str]]]:
    """The notes to buy in each listing and, if some are left, the smallest sets of caps whose removal buys more."""
    worth_buying = (pl.col("expected_return") > 0) & pl.col("repeats_row").is_null()
    most = pl.when(worth_buying).then(pl.min_horizontal("left_to_fund", "amount", pl.lit(order.budget))).otherwise(0)
    room = order.notes_in(ranked.select(most.clip(0)).to_series().to_numpy()).astype(np.int64)
    if not room.any():
        raise UserError(
            f"None of the {len(ranked):,} listings is both expected to earn a profit and has "
            f"{money(order.note, profile.currency, None)} left to fund. Try other listings or a smaller note."
        )
    percents = {"grade": order.max_grade_percent, "state": order.max_state_percent}
    caps = {
        word: _cap(ranked[name], word, percent, order)
        for name, word in group_words(profile).items()
        if (percent := percents[name]) is not None
    }
    needed = ranking.loans_needed(ranked["total_return"].to_numpy(), ranked["return_sd"].to_numpy())
    notes, limits = int(order.notes_in(order.budget)), [*["loan"] * (order.max_per_loan is not None), *caps]

    def allocate(without: tuple[str, ...] = ()) -> Counts:
        per_loan = notes if "loan" in without else int(order.notes_in(order.max_per_loan or order.budget))
        kept = [cap for word, cap in caps.items() if word not in without]
        return allocation.allocate(needed, np.minimum(room, per_loan), notes, kept)

    bought = allocate()
    for size in range(1, len(limits) + 1) if bought.sum() < min(notes, room.sum()) else ():
        if binding := [list(some) for some in combinations(limits, size) if allocate(some).sum() > bought.sum()]:
            return bought, binding
    return bought, []


def _cap(group: pl.Series, word: str, percent: float, order: Order) -> Cap:
    if group.is_null().all():
        raise UserError(f"The listings do not give a {word}, so it cannot be capped. Add it, or drop that cap.")
    notes = int(order.notes_in(order.budget * percent / 100))
    if notes == 0:
        raise UserError(f"The cap for a {word}, {percent:g}% of the budget, is less than one note. Raise it.")
    return Cap.even(group.rank("dense").fill_null(0).to_numpy().astype(np.int64), notes)
