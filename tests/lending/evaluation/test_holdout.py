from datetime import date

import polars as pl
import pytest

from loanforest.lending import months
from loanforest.lending.errors import NotEnoughData
from loanforest.lending.evaluation.holdout import Selection, recency
from loanforest.lending.lendingclub import LENDING_CLUB


def monthly(counts, every=2):
    issued = [months.shift(date(2010, 1, 1), i) for i, count in enumerate(counts) for _ in range(count)]
    rows = pl.DataFrame({"issued": issued}).with_columns(bad=pl.int_range(pl.len()) % every == 0)
    return Selection(LENDING_CLUB, "grade", rows)


@pytest.mark.parametrize(
    ("counts", "held_out"),
    [([50] * 24, 300), ([200] * 3, 200), ([10] * 20 + [100] * 4, 300), ([200] * 3 + [1] * 6, 206)],
)
def test_the_latest_months_are_held_out(counts, held_out):
    train, test = monthly(counts).split(300)
    assert len(test) == held_out
    assert train["issued"].max() < test["issued"].min()


@pytest.mark.parametrize("counts", [[1000], [10] * 20, [5, 1000]])
def test_too_little_to_split(counts):
    assert not monthly(counts).can_split(300)
    with pytest.raises(NotEnoughData, match="Cannot train grade"):
        monthly(counts).split(300)


def test_a_holdout_grows_to_hold_enough_of_a_rare_outcome_or_gives_way_to_cross_validation():
    assert len(monthly([100] * 40).holdout("bad")[1]) == 600
    assert monthly([100] * 40, every=10).holdout("bad")[1]["bad"].sum() == 100
    assert monthly([100] * 40, every=25).holdout("bad")[1]["bad"].sum() == 52
    assert monthly([100] * 40, every=50).holdout("bad") is None
    assert monthly([30] * 40).holdout("bad") is None


def test_a_holdout_of_matured_loans_reaches_back_to_the_long_terms():
    def held_out(long_until):
        selection = monthly([100] * 40)
        row = pl.int_range(pl.len())
        selection.rows = selection.rows.with_columns(
            term=pl.when(row < long_until, row % 2 == 0).then(60).otherwise(36)
        )
        return selection.holdout("bad", matured=True)

    assert len(held_out(3000)[1]) == 1100
    assert held_out(1800) is None


def test_unsorted_rows_are_held_out_by_month():
    selection = monthly([100] * 40)
    selection.rows = selection.rows.sample(fraction=1, shuffle=True, seed=0)
    train, test = selection.holdout("bad")
    assert len(test) == 600 and train["issued"].max() < test["issued"].min()


def test_a_row_is_counted_under_the_first_reason_that_applies():
    selection = Selection(LENDING_CLUB, "grade", pl.DataFrame({"x": [1, 2, 3, None]}))
    selection.keep(pl.col("x") > 1, "Small")
    selection.keep(pl.col("x") > 2, "Not large")
    assert selection.left_out == [{"reason": "Small", "rows": 2}, {"reason": "Not large", "rows": 1}]


def test_weights_halve_with_age_but_more_slowly_where_rows_are_few():
    assert recency(monthly([1000] * 7).rows["issued"], 3)[0] == 0.25
    assert recency(monthly([10] * 7).rows["issued"], 3)[0] > 0.5
    assert recency(pl.Series([None, None], dtype=pl.Date), 3).tolist() == [1, 1]
