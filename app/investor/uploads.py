"""Uploaded listings, kept in memory so that their pages can link to each other."""

import secrets
import threading
from collections import OrderedDict
from typing import NamedTuple

import polars as pl

KEPT = 16


class Upload(NamedTuple):
    name: str
    listings: pl.DataFrame


class Uploads:
    """The most recently used uploads, each under a key that cannot be guessed."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, Upload] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, upload: Upload) -> str:
        key = secrets.token_hex(12)
        with self._lock:
            self._kept[key] = upload
            if len(self._kept) > KEPT:
                self._kept.popitem(last=False)
        return key

    def get(self, key: str) -> Upload | None:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
            return self._kept.get(key)
