"""Numbers as files write them: `$12,000`, ` 10.65%`, `1.234,50`, and percentages saved as fractions."""

import re
from collections.abc import Iterable

import polars as pl

from loanforest.lending.readers.cells import is_blank
from loanforest.lending.readers.errors import BadValue, refuse_first
from loanforest.lending.readers.layouts import folded

_DECORATION = " %$\u00a0\u202f"
_NOISE = re.compile(r"[\s%$'’]|USD|US", re.IGNORECASE)
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_AMBIGUOUS = "could hold a decimal mark or a thousands separator. Write it without the separator."
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[+-]?(([0-9]+|[1-9][0-9]{{0,2}}(\{group}[0-9]{{3}})+)(\{mark}[0-9]*)?|\{mark}[0-9]+)(e[+-]?[0-9]+)?"
    )
    for mark, group in (".,", ",.")
}


def _bare(text: str) -> str:
    bare = _NOISE.sub("", folded(text)).replace("−", "-")
    return f"-{bare[1:-1]}" if bare.startswith("(") and bare.endswith(")") else bare


def _marks(bare: str) -> list[str]:
    """The decimal marks under which this is a number."""
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(bare)]


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove to be in use."""
    return {marks[0] for text in texts if len(marks := _marks(_bare(text))) == 1}


def parse_number(text: str, mark: str | None) -> float | None:
    """`mark` settles the numbers that could be read either way, such as `12,000`."""
    if is_blank(text):
        return None
    bare = _bare(text)
    marks = _marks(bare)
    if not marks:
        raise BadValue(text, "is not a number. Correct it or leave the cell empty.")
    if mark not in marks:
        if _EITHER_WAY.fullmatch(bare):
            raise BadValue(text, _AMBIGUOUS)
        mark = marks[0]
    return float(bare.replace("," if mark == "." else ".", "").replace(",", "."))


def parse_numbers(cells: pl.Series, mark: str | None) -> pl.Series:
    """Plain numbers are cast in bulk. Whatever is left is parsed once per distinct text."""
    if mark == ".":
        decorated = cells.head(100).str.contains(f"[{_DECORATION}]").any()
        values = (cells.str.strip_chars(_DECORATION) if decorated else cells).cast(pl.Float64, strict=False)
    else:
        bare = cells.str.strip_chars(_DECORATION).str.replace(".", "?", literal=True)
        values = (bare.str.replace(",", ".", literal=True) if mark else bare).cast(pl.Float64, strict=False)
    if values.null_count() > cells.null_count():
        left = cells.filter(values.is_null()).drop_nulls().unique(maintain_order=True)
        parsed = pl.Series([parse_number(text, mark) for text in left], dtype=pl.Float64)
        values = values.fill_null(cells.replace_strict(left, parsed, default=None, return_dtype=pl.Float64))
    return values.fill_nan(None)


def refuse_lost_thousands(cells: pl.Series, values: pl.Series) -> None:
    """Nobody borrows or earns $12.500, whatever the other cells say of the decimal mark."""
    small = cells.filter(values < 1000)
    if (doubtful := small.str.contains(rf"^\D*{_EITHER_WAY.pattern}\D*$")).any():
        refuse_first(small, doubtful, _AMBIGUOUS)
