"""Figures and tables described as plain data, so that a saved model can hold them and any interface can draw them."""

from collections.abc import Iterable
from typing import Any, Literal, NotRequired, TypedDict

# "percent" values are fractions (0.07 is shown as 7%); "month" values are "YYYY-MM".
Format = Literal["number", "integer", "percent", "money", "month", "text"]
Style = Literal["line", "dashed", "step", "faint", "points", "marker", "band", "bar"]


class Series(TypedDict):
    name: str  # series that share a name share a colour and one legend entry
    style: Style  # "faint" is one thin line among many; "marker" is a large dot; "band" fills from y to y_high
    x: list[Any]  # numbers, or labels where the axis is "month" or "text"
    y: list[float | None]
    y_high: NotRequired[list[float | None]]


class Chart(TypedDict):
    title: str
    x_label: str
    y_label: str
    x_format: Format
    y_format: Format
    series: list[Series]
    caption: NotRequired[str]  # how to read it; also the text alternative
    currency: NotRequired[str | None]  # of a "money" axis; without one it shows plain numbers
    ranked: NotRequired[bool]  # the series come safest first, such as grades, and are coloured from safe to risky
    y_min: NotRequired[float]  # the axis reaches at least this low, so that neighbours can share a scale
    stacked: NotRequired[bool]
    horizontal: NotRequired[bool]  # bars run sideways, with x's labels down the side


class Table(TypedDict):
    title: str
    columns: list[str]
    rows: list[list[str]]  # already formatted; the first cell names the row


class Section(TypedDict):
    title: str
    text: NotRequired[list[str]]  # paragraphs
    tables: NotRequired[list[Table]]
    charts: NotRequired[list[Chart]]
    outline: NotRequired[list[str]]  # lines shown as they are, such as the top of a tree


def word_columns(table: Table) -> set[int]:
    """The first column and those that hold mostly words. They are aligned left, and figures right."""
    filled = ([cell for cell in column if cell] for column in zip(*table["rows"], strict=True))
    return {0} | {i for i, cells in enumerate(filled) if 2 * sum(cell[:3].isalpha() for cell in cells) > len(cells)}


def series(name: str, x: Iterable[Any], y: Iterable[Any], style: Style = "line") -> Series:
    """A series of built-in values, from arrays or columns."""
    return Series(name=name, style=style, x=[v if isinstance(v, str) else plain(v) for v in x], y=[plain(v) for v in y])


def band(name: str, x: Iterable[Any], low: Iterable[Any], high: Iterable[Any]) -> Series:
    return {**series(name, x, low, "band"), "y_high": [plain(v) for v in high]}


def plain(value: Any) -> float | None:
    """A float that JSON can hold, to the five digits that a chart can show."""
    return None if value is None or value != value else float(f"{value:.5g}")
