"""A file's listings, described under the same names for every lender, scored and ranked."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import polars as pl

from loanforest.lending import months
from loanforest.lending.lendingclub import listings as invented
from loanforest.lending.portfolio.schemas import region_word
from loanforest.lending.profile import Known, Profile
from loanforest.lending.tasks import scoring
from loanforest.lending.tasks.survival import haircut
from loanforest.lending.tasks.survival.model import SurvivalModel

_DESCRIBED = {
    **{"id": "id", "grade": "grade_group", "sub_grade": "grade", "term": "term", "rate": "rate", "amount": "amount"},
    **{"left_to_fund": "left_to_fund", "state": "region"},
}
_CHANGING_ROLES = ("funded_amount", "left_to_fund", "status")
Absent = Sequence[frozenset[str]]  # for each listing, the optional inputs that it leaves out while others have them


def columns(profile: Profile) -> list[str]:
    """What to read from a listings file: more than today's model needs, as it may be replaced while a file is kept."""
    return [name for name, c in profile.stored.items() if c.known is not Known.OUTCOME or c.role == "status"]


@lru_cache(maxsize=1)
def example(model: SurvivalModel) -> pl.DataFrame | None:
    """Invented listings within the range of what the model has learned from. Only the built-in lender has them."""
    if not model.profile.built_in:
        return None
    listings = invented.example(months.parse(model.report["data"]["last_month"] or ""), columns(model.profile))
    return listings.remove(haircut.applies(model.domain, listings))


def rank(model: SurvivalModel, listings: pl.DataFrame, absent: Absent = ()) -> pl.DataFrame:
    """Each listing's description and scores, best first. Those that cannot be scored come last."""
    described = model.profile.by_role(listings, *_DESCRIBED.values())
    described.columns = list(_DESCRIBED)
    purpose = next((pl.lit(listings[name]) for name in listings.columns if name.lower() == "purpose"), pl.lit(None))
    scored = described.with_columns(purpose=purpose.cast(pl.String)).hstack(_scores(model, listings, absent))
    scored = scored.with_columns(repeats_row=_superseded_by(model.profile, listings)).with_row_index("row", 1)
    best_first = scored.sort("expected_return", descending=True, nulls_last=True, maintain_order=True)
    return best_first.with_row_index("rank", 1)


def _scores(model: SurvivalModel, listings: pl.DataFrame, absent: Absent) -> pl.DataFrame:
    """An absent input is not a blank one, so listings are scored in groups that lack the same."""
    if not any(absent):
        return scoring.score(model, listings)
    needed = [name for name in scoring.needed(model) if name in listings]
    usable = listings.select(pl.all_horizontal(pl.repeat(True, pl.len()), *(listings[n].is_not_null() for n in needed)))
    # Those that cannot be scored join one that can, since a frame of nothing else is refused.
    first_usable, groups = absent[usable.to_series().arg_max() or 0], defaultdict(list)
    for row, (names, can) in enumerate(zip(absent, usable.to_series(), strict=True)):
        groups[names if can else first_usable].append(row)
    scores = pl.concat(scoring.score(model, listings[rows].drop(names)) for names, rows in groups.items())
    return scores[pl.Series([row for rows in groups.values() for row in rows]).arg_sort()]


def _superseded_by(profile: Profile, listings: pl.DataFrame) -> pl.Series:
    """For a listing that the file repeats, the row of the copy to believe, which is the last. Otherwise null.

    A row without an id repeats any that agrees with it in all that cannot change while it is listed.
    """
    id_, row = profile.role("id", listings.columns), pl.int_range(1, pl.len() + 1)
    fixed = listings.drop(profile.names("id", *_CHANGING_ROLES), strict=False)
    keys = listings.select(id_, row=row)
    last = pl.col("row").max().over("id")
    if keys["id"].has_nulls():
        keys = keys.with_columns(alike=fixed.to_struct())
        identified = pl.when(pl.col("id").is_not_null()).then("row").max().over("alike")
        last = (
            pl.when(pl.col("id").is_not_null()).then(last).otherwise(identified.fill_null(pl.max("row").over("alike")))
        )
    return keys.select(pl.when(last != pl.col("row")).then(last)).to_series()


def group_words(profile: Profile) -> dict[str, str]:
    """The columns of `rank` that can be capped, and the lender's word for each."""
    return {"grade": "grade", "state": region_word(profile)}
