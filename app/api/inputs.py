"""What a scoring route takes, made from the model: the API and the lender's files agree on names and units."""

from collections import defaultdict
from collections.abc import Callable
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
from loanforest.lending.profile import Profile, Use
from loanforest.lending.readers import value_reader
from loanforest.lending.tasks import TASKS

MAX_ROWS = 10_000
MAX_FIELD_SETS = 100  # in one array: rows with the same fields are scored together, and each such group takes time
Row = dict[str, Any]
_UNUSED = NotRequired[Annotated[Any, Field(description="This model does not use it.")]]
_ONLY_CODES = NotRequired[Annotated[Any, Field(description="This model reads only whether it holds certain codes.")]]


@dataclass(frozen=True)
class Inputs:
    profile: Profile
    row_type: Any
    adapter: TypeAdapter[Row]
    used: frozenset[str]  # the columns that the model reads
    instead: list[tuple[str, str]]  # a field whose value, where there is one, takes a column's place
    flags: list[tuple[str, str, Callable[[Any], Any]]]  # a field, and a column that is true for some of its values

    def read(self, body: Row) -> Row:
        """The typed values of the columns that the model reads. Raises InvalidFields."""
        try:
            given = self.adapter.validate_python(body)
        except ValidationError as error:
            raise InvalidFields(problems(error)) from None
        row = given if given.keys() <= self.used else {name: given[name] for name in given if name in self.used}
        for field, name in self.instead:
            if given.get(field) is not None:
                row[name] = given[field]
        for field, name, read in self.flags:
            if field in body:
                row[name] = bool(read(body[field]))
        return lendingclub.without_placeholders(row) if self.profile.built_in else row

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
            return pl.Series(name, [rows[place][name] for place in places], self.profile.columns[name].dtype)

        return [(places, pl.DataFrame([column(name, places) for name in names])) for names, places in groups.items()]


@lru_cache(maxsize=len(TASKS))
def inputs_of(model: Any) -> Inputs:
    profile = model.profile
    fixed = profile.built_in and model.task in lendingclub.FIXED_INPUTS
    required = model.columns if fixed else model.required
    used = {*required, *model.columns, *([] if fixed else profile.names("issued", "listed", "applied"))}
    cells: dict[str, Cell] = {}
    instead, flags = [], []
    for name, column in profile.columns.items():
        if name in used and column.true_for:
            flags.append(((*column.headings, name)[0], name, value_reader(profile, column)))
        elif name in used:
            cells[name] = cell_for(profile, column, name in required, model.domain.categories.get(name, []))
            for field in () if fixed else reversed(column.instead):
                instead.append((field, name))
                cells.setdefault(field, cell_for(profile, column, False, model.domain.categories.get(name, [])))
    fields: dict[str, Any] = {
        name: Annotated[Any, cell] if cell.required else NotRequired[Annotated[Any, cell]]
        for name, cell in cells.items()
    }
    fields |= {field: _ONLY_CODES for field, *_ in flags if field not in fields}
    if not fixed:
        # A whole row of the book may be sent. A name that the profile lacks is refused, because a misspelt input would
        # otherwise be scored as a missing one.
        in_files = (column for column in profile.columns.values() if column.use is not Use.FORM and not column.true_for)
        fields |= {name: _UNUSED for each in in_files for name in (each.name, *each.instead) if name not in fields}
    config = ConfigDict(extra="ignore" if fixed else "forbid", json_schema_extra={"examples": [_example(model, cells)]})
    row_type = with_config(config)(TypedDict(f"{model.task.title()}Row", fields))  # type: ignore[operator]
    return Inputs(profile, row_type, TypeAdapter(row_type), frozenset(used), instead, flags)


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
        return (
            "2024-03"
            if isinstance(cell, DateCell)
            else next(iter(model.domain.categories.get(cell.column.name, [])), "other")
        )

    inputs = [name for name in cells if name in model.columns or name in model.required]
    shown = [name for name in inputs if cells[name].required or cells[name].column.ask] or inputs[:5]
    return {name: value(cells[name]) for name in shown}
