"""The loaded data: files in, frames out. Every failure, a database that is down included, is a `UserError`.

intake -> originals -> (conflicts, partitions -> matching -> merging) -> tables and tallies -> queries
"""

from loanforest.lending.store.loading import Loaded, load
from loanforest.lending.store.queries import (
    holds_data,
    is_synthetic,
    loans,
    monthly,
    monthly_grades,
    rejections,
    require_loans,
    summary,
    unemployment,
)
from loanforest.lending.store.snapshot import latest_month
from loanforest.lending.store.unloading import Unloaded, unload

__all__ = [
    "Loaded",
    "Unloaded",
    "holds_data",
    "is_synthetic",
    "latest_month",
    "load",
    "loans",
    "monthly",
    "monthly_grades",
    "rejections",
    "require_loans",
    "summary",
    "unemployment",
    "unload",
]
