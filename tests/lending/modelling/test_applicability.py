from datetime import date

import polars as pl
import pytest

from loanforest.lending.lendingclub import LENDING_CLUB
from loanforest.lending.modelling.applicability import Domain, notes

SEEN = pl.DataFrame(
    {
        "amount": [500.0, 35000, 9000],
        "credit_score": [640, 825, 700],
        "dti": [1.0, 29.99, 12],
        "purpose": ["car", "house", "house"],
        "issued": date(2011, 12, 1),
    }
)
DOMAIN = Domain.fit(LENDING_CLUB, SEEN, SEEN.columns)


@pytest.mark.parametrize(
    ("values", "outside"),
    [
        ({"credit_score": 850, "dti": 0}, []),
        ({"dti": 30}, []),
        ({"credit_score": 600, "dti": 35}, ["credit_score", "dti"]),
        ({"amount": 100}, ["amount"]),
    ],
)
def test_someone_better_than_the_best_seen_is_inside(values, outside):
    assert DOMAIN.outside(values) == outside


def test_a_row_of_values_gets_the_note_that_a_frame_does():
    odd = pl.DataFrame(
        {
            "amount": [9000.0, 90000, 9000],
            "dti": [12, 12, None],
            "purpose": ["car", "boat", "car"],
            "issued": [date(2012, 12, 1), date(2012, 12, 1), date(2013, 1, 1)],
        }
    )
    assert (
        [DOMAIN.note(row) for row in odd.to_dicts()]
        == DOMAIN.notes(odd).to_list()
        == [
            "scored without credit_score",
            "amount outside the range seen (500 to 35000); purpose not seen in training; scored without credit_score",
            "dti unknown; dated long after the model's last month (2011-12); scored without credit_score",
        ]
    )
    assert DOMAIN.notes(SEEN).null_count() == 3 and DOMAIN.categories == {"purpose": ["house", "car"]}


def test_any_number_of_remarks():
    found = notes(pl.DataFrame({"x": [0, 1, 150]}), [(pl.col("x") > i, str(i)) for i in range(200)])
    assert found.to_list() == [None, "0", "; ".join(map(str, range(150)))]
