"""Finds the header among a file's first rows, and tells from it what the file holds."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import zip_longest

from loanforest.lending.readers.errors import BadFile, shown
from loanforest.models.columns import COLUMNS, LOAN_COLUMNS, REJECTION_COLUMNS, UNEMPLOYMENT_COLUMNS

HEAD_ROWS = 50  # How far down a header is looked for.
SYNTHETIC_MARK = "Synthetic (Loanforest)"  # In a free-text cell of every sample row, so it survives any export.
NO_HEADER = (
    "no header with Lending Club's column names was found. Expected loans (loan_amnt, issue_d, ...), rejections "
    "(Amount Requested, Application Date, ...), listings, or unemployment (state, month, rate)."
)


class Kind(StrEnum):
    LOANS = "loans"
    REJECTIONS = "rejections"
    LISTINGS = "listings"  # Also any plain table of applications.
    UNEMPLOYMENT = "unemployment"


_READ = {
    Kind.LOANS: (*LOAN_COLUMNS, "left_to_fund"),
    Kind.REJECTIONS: REJECTION_COLUMNS,
    Kind.LISTINGS: (*LOAN_COLUMNS, "listed", "left_to_fund"),
    Kind.UNEMPLOYMENT: (*UNEMPLOYMENT_COLUMNS, "year"),
}


def folded(text: str) -> str:
    """One form for text that looks the same."""
    return unicodedata.normalize("NFKC", text).strip().lower()


def plain(text: str) -> str:
    """Text without its case, spaces and punctuation, so that `loan_amnt`, `Loan Amnt` and `loanAmnt` agree."""
    return re.sub(r"[^a-z0-9]", "", folded(text))


# Spelling to (rank, name). Lending Club's spellings outrank ours, which an analyst may have given to a derived column.
_SPELLINGS = {
    plain(spelling): (rank, column.name)
    for column in COLUMNS.values()
    for rank, spelling in enumerate((*column.spellings, column.name))
}
_SPELLINGS |= {"year": (0, "year"), "stateandarea": (0, "state"), "unemploymentrate": (0, "rate")}
_SPELLINGS |= {"month": (-1, "month")}


def column_named(header: str) -> str | None:
    known = _SPELLINGS.get(plain(header))
    return known[1] if known else None


@dataclass(frozen=True)
class Layout:
    kind: Kind
    header: Sequence[str]
    positions: dict[str, int]  # Our name for a column, to its place in the header.
    rows_above_data: int = 0
    synthetic: bool = False

    def heading(self, name: str) -> str:
        """A column's name as the file spells it."""
        return self.header[self.positions[name]].strip()

    def only(self, names: Collection[str] | None) -> dict[str, int]:
        return {name: place for name, place in self.positions.items() if names is None or name in names}


def _kind(names: Collection[str]) -> Kind:
    if "amount" not in names and {"state", "month", "rate"} <= set(names):
        return Kind.UNEMPLOYMENT
    if "issued" in names:
        return Kind.LOANS
    if "applied" in names and "term" not in names:
        return Kind.REJECTIONS
    return Kind.LISTINGS


def layout_of(header: Sequence[str], rows_above_data: int = 0, synthetic: bool = False) -> Layout:
    ranked = sorted((*_SPELLINGS[key], place) for place, key in enumerate(map(plain, header)) if key in _SPELLINGS)
    kind = _kind({name for _, name, _ in ranked})
    positions: dict[str, int] = {}
    for _, name, place in ranked:
        first = positions.setdefault(name, place) if name in _READ[kind] else place
        if first != place and plain(header[first]) == plain(header[place]):
            raise BadFile(f"the column {shown(header[place])} appears twice. Remove or rename one of the two.")
    return Layout(kind, header, dict(sorted(positions.items(), key=lambda item: item[1])), rows_above_data, synthetic)


def _stacked_header(rows: Sequence[Sequence[str]]) -> list[str]:
    """BLS spreads its header over several rows. In each column, the lowest word that we know is the name."""
    stacks = zip_longest(*rows, fillvalue="")
    return [next((cell for cell in reversed(stack) if column_named(cell)), stack[0] or "-") for stack in stacks]


def find_layout(rows: Sequence[Sequence[str]]) -> Layout | None:
    """The header is the first row that names the most known columns, and at least two."""
    synthetic = any(SYNTHETIC_MARK in row for row in rows)
    spelled = {cell: plain(cell) for cell in set().union(*rows)}
    spellings = [set(map(spelled.__getitem__, row)) for row in rows]
    for index, row in enumerate(spellings):
        if "stateandarea" in row:
            stack = rows[index : index + 4]
            return layout_of(_stacked_header(stack), index + len(stack))
    known = [len({_SPELLINGS[spelling][1] for spelling in row & _SPELLINGS.keys()}) for row in spellings]
    if max(known, default=0) < 2:
        return None
    index = known.index(max(known))
    return layout_of(rows[index], index + 1, synthetic)
