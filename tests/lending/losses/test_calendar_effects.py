import numpy as np
import pytest

from loanforest.lending.cashflows.histories import DEFAULTED, Histories
from loanforest.lending.losses.calendar_effects import share_reported


def test_the_share_reported_is_recovered_from_a_growing_book_that_hides_its_long_delays():
    rng, size, now = np.random.default_rng(0), 50_000, 100
    month, delay = now - rng.geometric(0.15, size), rng.choice([0, 3, 10], size, p=[0.5, 0.3, 0.2])
    ones = np.ones(size, int)
    ended = Histories(None, month - 1, ones, ones, ones, ones * DEFAULTED, ones, month + delay, ones)
    found = share_reported(ended[ended.public <= now], now)
    assert found[:12] == pytest.approx([0.5] * 3 + [0.8] * 7 + [1] * 2, abs=0.02)
