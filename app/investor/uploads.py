"""Uploaded listings, kept in memory so that their pages can link to each other."""

import secrets
import threading
from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

import polars as pl
from flask import Request
from werkzeug.sansio.multipart import Data, Field, MultipartDecoder, Preamble

from loanforest.app import security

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


def leading_fields(request: Request) -> dict[str, str]:
    """What was typed above the file in a form that is too large to accept. Only the body's first bytes are read."""
    request.max_content_length = request.content_length
    decoder = MultipartDecoder(request.mimetype_params.get("boundary", "").encode())
    decoder.receive_data(request.stream.read(security.FORM_BYTES))
    fields: dict[str, str] = {}
    name = ""
    with suppress(ValueError):  # not a form after all
        while isinstance(event := decoder.next_event(), Preamble | Field | Data):
            if isinstance(event, Field):
                name = event.name
            elif isinstance(event, Data):
                fields[name] = fields.get(name, "") + event.data.decode(errors="replace")
    return fields
