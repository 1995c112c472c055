import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from loanforest.lending.portfolio.allocation import Cap, allocate


def most_that_fits(room, grade, state, per_grade, per_state):
    """As a flow from a source (0), through three grades and five states, to a sink (9)."""
    capacity = np.zeros((10, 10), np.int32)
    capacity[0, 1:4], capacity[4:9, 9] = per_grade, per_state
    np.add.at(capacity, (1 + grade, 4 + state), room)
    return maximum_flow(csr_array(capacity), 0, 9).flow_value


@given(
    st.lists(st.tuples(st.floats(1, 50), st.integers(0, 9), st.integers(0, 2), st.integers(0, 4)), min_size=1),
    st.integers(1, 80),
    st.integers(0, 12),
    st.integers(0, 12),
)
def test_allocation_keeps_every_limit_and_spends_all_that_fits(loans, notes, per_grade, per_state):
    needed, room, grade, state = map(np.array, zip(*loans, strict=True))
    bought = allocate(needed, room, notes, [Cap.even(grade, per_grade), Cap.even(state, per_state)])
    assert ((bought >= 0) & (bought <= room)).all()
    assert np.bincount(grade, bought).max() <= per_grade and np.bincount(state, bought).max() <= per_state
    assert bought.sum() == min(notes, most_that_fits(room, grade, state, per_grade, per_state))


def test_the_best_loan_gives_way_where_it_would_block_two_others():
    caps = [Cap.even(np.array([0, 0, 1]), 1), Cap.even(np.array([0, 1, 0]), 1)]
    assert allocate(np.ones(3), np.ones(3, int), 2, caps).tolist() == [0, 1, 1]


def test_no_loan_gets_a_second_note_before_each_has_one():
    assert allocate(np.ones(4), np.full(4, 9), 6).tolist() == [2, 2, 1, 1]
