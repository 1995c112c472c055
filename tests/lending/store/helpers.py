from functools import partial

from loanforest.lending import store
from loanforest.lending.lendingclub import LENDING_CLUB

RUNNING = {"loan_status": "Current", "total_pymnt": "4690.56", "last_pymnt_d": "Dec-2012"}

load = partial(store.load, LENDING_CLUB)
unload = partial(store.unload, LENDING_CLUB)
loans = partial(store.loans, LENDING_CLUB)


def counts(loaded):
    return loaded.added, loaded.updated, loaded.skipped.total()


def said(loaded):
    return "\n".join(loaded.lines())
