"""JSON: a list of objects, alone or under "loans". It is decoded an object at a time, keeping the known fields."""

import codecs
import json
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from loanforest.lending.readers.cells import LINE, Cells
from loanforest.lending.readers.errors import BadFile, Limits
from loanforest.lending.readers.frames import find_columns, from_values
from loanforest.lending.readers.layouts import MAX_HEADINGS, Headings

Records = Sequence[Mapping[str, Any]]
MAX_ITEM_BYTES = 2**20
_NOT_A_LIST = 'expected a list of objects, or an object with such a list under "loans". Correct it.'
_OPENING = re.compile(r'\s*(?:\{.*?"loans"\s*:\s*)??\[\s*', re.IGNORECASE | re.DOTALL)
_AFTER_ITEM = re.compile(r"\s*([,\]])\s*")


def _items(head: bytes, read: Callable[[int], bytes]) -> Iterator[list[Any]]:
    """The list's items, a block of text at a time."""
    decode, item_at = codecs.getincrementaldecoder("utf-8-sig")("replace").decode, json.JSONDecoder().raw_decode
    text, count = decode(head + read(MAX_ITEM_BYTES)), 0
    if not (opening := _OPENING.match(text)):
        raise BadFile(_NOT_A_LIST)
    start, ended = opening.end(), text.startswith("]", opening.end())
    start += ended
    while not ended:
        items, problem = [], "it is cut short"
        try:
            while not ended:
                item, end = item_at(text, start)
                if not (after := _AFTER_ITEM.match(text, end)):
                    break
                items.append(item)
                start, ended = after.end(), after[1] == "]"
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", "it is too large or too deep")
        count += len(items)
        yield items
        more = read(MAX_ITEM_BYTES)
        if not ended and (not more or len(text) - start > MAX_ITEM_BYTES):
            raise BadFile(f"the JSON cannot be read at item {count + 1:,} ({problem}). Save or download it again.")
        text, start = (text[start:] + decode(more)).lstrip(), 0
    try:
        json.loads(f"{opening[0]}]{text[start:]}")
    except (ValueError, RecursionError) as error:
        raise BadFile("the JSON cannot be read outside its list. Save or download it again.") from error


def read_records(parts: Iterable[Records], headings: Headings, limits: Limits) -> Cells:
    known: dict[str, bool] = {}
    frames: list[pl.DataFrame] = []
    head: list[Iterable[object]] = []
    rows = 0
    for records in parts:
        if not isinstance(records, list | tuple) or not all(issubclass(t, Mapping) for t in set(map(type, records))):
            raise BadFile(_NOT_A_LIST)
        limits.check_rows(rows + len(records))
        keys = dict.fromkeys(chain.from_iterable(records))
        known |= {key: headings.knows(str(key)) for key in keys if key not in known}
        if len(known) > MAX_HEADINGS:
            raise BadFile(f"it has more than the limit of {MAX_HEADINGS:,} fields. Remove those that you do not need.")
        if records and not any(known.values()):
            raise BadFile(headings.missing)
        places = {key: str(place) for place, key in enumerate(known) if known[key] and key in keys}
        columns = {place: from_values([record.get(key) for record in records]) for key, place in places.items()}
        lines = pl.Series(np.arange(len(records)) + rows + 1)
        frames.append(pl.DataFrame(columns | {LINE: lines}))
        rows, head = rows + len(records), head or [record.values() for record in records[:1]]
    if not rows:
        raise BadFile("the list is empty. Give at least one object.")

    def batches(places: list[int]) -> Generator[pl.DataFrame]:
        yield pl.concat(filter(len, frames), how="diagonal_relaxed") if len(frames) > 1 else frames[0]

    return Cells(find_columns(list(map(str, known)), headings, head, mixed=True), batches, row_word="item")


def read_json(head: bytes, read: Callable[[int], bytes], headings: Headings, limits: Limits) -> Cells:
    return read_records(_items(head, read), headings, limits)
