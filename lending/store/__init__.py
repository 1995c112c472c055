"""The loaded data: files in, frames out. Every failure, a database that is down included, is a `UserError`."""

from lending.store.loading import Loaded, load, unload
from lending.store.queries import is_synthetic, loans, monthly, rejections, summary, unemployment

__all__ = ["Loaded", "is_synthetic", "load", "loans", "monthly", "rejections", "summary", "unemployment", "unload"]
