"""What a scoring route takes, made from the model: the API and the lender's files agree on names and units."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, NotRequired

import polars as pl
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from loanforest.app.api.cells import Cell, DateCell, ListedCell, NumberCell, cell_for
from loanforest.app.fields import MAX_PROBLEMS, InvalidFields, problems
from loanforest.lending.errors import UserError
from loanforest.lending.lendingclub import api as lendingclub
from loanforest.lending.modelling.applicability import MAX_CATEGORIES
from loanforest.lending.profile import Use
from loanforest.lending.tasks import TASKS

MAX_ROWS = 10_000
MAX_FIELD_SETS = 100  # in one array: rows with the same fields are scored together, and each such group takes time
Row = dict[str, Any]
_UNUSED = NotRequired[Annotated[Any, Field(description="This model does not use it.")]]


@dataclass(frozen=True)
class Inputs:
    cells: dict[str, Cell]  # the fields that the model reads
    row_type: Any
    adapter: TypeAdapter[Row]
    built_in: bool

    def read(self, body: Row) -> Row:
        """The typed values of the fields that the model reads. Raises InvalidFields."""
        try:
            row = self.adapter.validate_python(body)
        except ValidationError as error:
            raise InvalidFields(problems(error)) from None
        if not row.keys() <= self.cells.keys():
            row = {name: value for name, value in row.items() if name in self.cells}
        return lendingclub.without_placeholders(row) if self.built_in else row

    def read_all(self, bodies: list[Any]) -> list[Row]:
        """A fault is named by its row's place, from 0, and its field."""
        rows: list[Row] = []
        found: dict[str, str] = {}
        for place, body in enumerate(bodies):
            try:
                rows.append(self.read(body))
            except InvalidFields as error:
                found |= {f"{place}.{name}": problem for name, problem in error.fields.items()}
                if len(found) >= MAX_PROBLEMS:
                    break
        if found:
            raise InvalidFields(found)
        return rows

    def frames(self, rows: list[Row]) -> list[tuple[list[int], pl.DataFrame]]:
        """The rows' places and values, grouped by their fields: one that is left out is not the same as a null."""
        groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, row in enumerate(rows):
            groups[tuple(row)].append(place)
        if len(groups) > MAX_FIELD_SETS:
            raise UserError(
                f"These rows have over {MAX_FIELD_SETS} different sets of fields. Give every row the same fields, with "
                "null where a value is unknown, or send fewer rows at a time."
            )

        def column(name: str, places: list[int]) -> pl.Series:
            return pl.Series(name, [rows[place][name] for place in places], self.cells[name].column.dtype)

        return [(places, pl.DataFrame([column(name, places) for name in names])) for names, places in groups.items()]


@lru_cache(maxsize=len(TASKS))
def inputs_of(model: Any) -> Inputs:
    profile = model.profile
    fixed = profile.built_in and model.task in lendingclub.FIXED_INPUTS
    required = model.columns if fixed else model.required
    used = {*required, *model.columns, *([] if fixed else profile.names("issued", "listed", "applied"))}
    cells = {
        name: cell_for(profile, column, name in required, _categories(model, name))
        for name, column in profile.columns.items()
        if name in used
    }
    fields: dict[str, Any] = {
        name: Annotated[Any, cell] if cell.required else NotRequired[Annotated[Any, cell]]
        for name, cell in cells.items()
    }
    if not fixed:
        # A whole row of the book may be sent. A name that the profile lacks is refused, because a misspelt input would
        # otherwise be scored as a missing one.
        fields |= {name: _UNUSED for name, c in profile.columns.items() if name not in cells and c.use is not Use.FORM}
    config = ConfigDict(extra="ignore" if fixed else "forbid", json_schema_extra={"examples": [_example(model, cells)]})
    row_type = with_config(config)(TypedDict(f"{model.task.title()}Row", fields))  # type: ignore[operator]
    return Inputs(cells, row_type, TypeAdapter(row_type), profile.built_in)


def _categories(model: Any, name: str) -> list[str]:
    seen = model.domain.categories.get(name, [])
    return seen if len(seen) < MAX_CATEGORIES else []


def _example(model: Any, cells: dict[str, Cell]) -> Row:
    """An ordinary row, for the OpenAPI document. The server also sends it to itself as it starts, to warm the model."""

    def value(cell: Cell) -> Any:
        if isinstance(cell, ListedCell):
            return cell.spellings[0]
        if isinstance(cell, NumberCell):
            deciles = getattr(model, "deciles", {}).get(cell.column.name)
            low, high = model.domain.ranges.get(cell.column.name, (1, 1))
            middle = deciles[5] if deciles is not None else (max(low, 1) * max(high, 1)) ** 0.5
            return min(max(float(f"{middle / cell.factor:.2g}"), cell.sent.low), cell.sent.high)
        return "2024-03" if isinstance(cell, DateCell) else "other"

    shown = [name for name, cell in cells.items() if cell.required or cell.column.ask] or model.columns[:5]
    return {name: value(cells[name]) for name in shown}
