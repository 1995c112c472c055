"""JSON: the answer of Lending Club's listings API, or any list of objects with known field names."""

import json
from collections.abc import Generator, Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from loanforest.lending.readers.cells import LINE, Cells
from loanforest.lending.readers.errors import BadFile
from loanforest.lending.readers.layouts import NO_HEADER, column_named, layout_of, plain

BATCH_ITEMS = 20_000
Records = Sequence[Mapping[str, Any]]


def _batches(records: Records, spellings: dict[str, list[str]], positions: dict[str, int]) -> Generator[pl.DataFrame]:
    def cell(record: Mapping[str, Any], keys: list[str]) -> str | None:
        value = next((record[key] for key in keys if record.get(key) is not None), None)
        return None if value is None else str(value).encode(errors="replace").decode()

    for start in range(0, len(records), BATCH_ITEMS):
        some = records[start : start + BATCH_ITEMS]
        columns = {name: [cell(record, spellings[name]) for record in some] for name in positions}
        yield pl.DataFrame(columns, schema=dict.fromkeys(positions, pl.String)).with_row_index(LINE, start + 1)


def read_records(records: Records) -> Cells:
    if not isinstance(records, list | tuple) or not all(isinstance(record, Mapping) for record in records):
        raise BadFile('expected a list of objects, or an object with such a list under "loans".')
    if not records:
        raise BadFile("the list of loans is empty.")
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        if name := column_named(key):
            spellings.setdefault(name, []).append(key)
    if len({plain(key) == "emplength" and "_" not in key for key in spellings.get("employment_years", [])}) > 1:
        raise BadFile("employment is given both in months (empLength) and in years. Use one of the two.")
    layout = layout_of([keys[0] for keys in spellings.values()])
    if not layout.positions:
        raise BadFile(NO_HEADER)
    return Cells(layout, partial(_batches, records, spellings), row_word="item")


def read_json(content: bytes) -> Cells:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise BadFile(f"the JSON cannot be read ({error}). Save or download it again.") from error
    if isinstance(document, dict):
        document = next((value for key, value in document.items() if plain(key) == "loans"), None)
    return read_records(document)
