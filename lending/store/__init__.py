"""The loaded data: files in, frames out. Every failure, a database that is down included, is a `UserError`."""

from loanforest.lending.store.loading import Loaded, Unloaded, load, unload
from loanforest.lending.store.queries import (
    is_synthetic,
    loans,
    monthly,
    rejections,
    require_loans,
    summary,
    unemployment,
)

__all__ = [
    "Loaded",
    "Unloaded",
    "is_synthetic",
    "load",
    "loans",
    "monthly",
    "rejections",
    "require_loans",
    "summary",
    "unemployment",
    "unload",
]
