"""Finds the header among a file's first rows, and tells from it what the file holds."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from loanforest.lending.profile import Known, Profile, Type
from loanforest.lending.readers.errors import BadFile, shown
from loanforest.lending.readers.text import LOST, NOT_UTF8, plain

HEAD_ROWS = 50  # How far down a header is looked for.
MAX_HEADINGS = 2000
SYNTHETIC_MARK = "Synthetic (Loanforest)"  # In a free-text cell of every sample row, so it survives any export.
UNNAMED = re.compile(r"(Unnamed: \d+|\.\.\.\d+|__index_level_\d+__)?")  # as pandas and R head a table's row numbers
Rows = Sequence[Sequence[str]]


class Kind(StrEnum):
    LOANS = "loans"  # Also a book with decisions, and any plain table of applications.
    REJECTIONS = "rejections"
    LISTINGS = "listings"
    UNEMPLOYMENT = "unemployment"


@dataclass(frozen=True)
class Layout:
    header: Sequence[str]
    places: dict[str, list[int]]  # A column's name, to where the header has it. The first filled cell counts.
    score: int  # How much the row looks like a header.
    profile: Profile | None = None
    kind: Kind = Kind.LOANS
    passed_over: list[str] = field(default_factory=list)
    rows_above_data: int = 0
    synthetic: bool = False

    def heading(self, name: str) -> str:
        """A column's name as the file spells it."""
        return self.header[self.places[name][-1]]

    @cached_property
    def named(self) -> list[int]:
        return [place for place, heading in enumerate(self.header) if not UNNAMED.fullmatch(heading)]

    @cached_property
    def wordless(self) -> set[int]:
        """Where a row of data cannot have just any word."""
        columns = self.profile.columns if self.profile else {}
        free = [c.name for c in columns.values() if c.type in (Type.CATEGORY, Type.TEXT) and c.role in (None, "region")]
        return {place for name in self.places.keys() & columns.keys() - set(free) for place in self.places[name]}


def _distinct(header: Sequence[str]) -> list[str]:
    """A heading's second use is `heading.1`, as in pandas."""
    if len(header) > MAX_HEADINGS and any(header[MAX_HEADINGS:]):
        raise BadFile(f"it has more than the limit of {MAX_HEADINGS:,} columns. Remove those that you do not need.")
    uses: Counter[str] = Counter()
    headings = []
    for heading in header:
        heading = heading.replace("\0", "").strip()
        while heading and (count := uses[heading]):
            uses[heading] += 1
            heading = f"{heading}.{count}"
        uses[heading] += 1
        headings.append(heading)
    return headings


def _refuse_lost_letters(headings: Sequence[str]) -> None:
    for heading in headings:
        if LOST in heading:
            raise BadFile(f"the heading {shown(heading)} {NOT_UTF8}")


class Headings:
    """Finds a header with no profile to go by, and reads every column that has a name."""

    missing = "no header was found. Put the columns' names in the first row."

    def knows(self, heading: str) -> bool:
        return True

    def layout(self, header: Sequence[str], mixed: bool = False) -> Layout:
        header = _distinct(header)
        _refuse_lost_letters(header)
        places = {heading: [place] for place, heading in enumerate(header) if not UNNAMED.fullmatch(heading)}
        return Layout(header, places, sum(bool(re.fullmatch(r"[^;\t|]*[^\W\d][^;\t|]*", name)) for name in places))

    def _header_row(self, rows: Rows) -> int | None:
        """The first row that is about as full as any, if it is mostly words."""
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        most = max(filled, default=0)
        for index, (row, count) in enumerate(zip(rows, filled, strict=True)):
            if count >= 2 and (count >= 0.75 * most or (count == most - 1 and not row[0])):
                return index if 2 * sum(bool(re.search(r"[^\W\d]", cell)) for cell in row) > count else None
        return None

    def find(self, rows: Rows) -> Layout | None:
        index = self._header_row(rows)
        if index is None:
            return None
        synthetic = any(SYNTHETIC_MARK in row for row in rows)
        return replace(self.layout(rows[index]), rows_above_data=index + 1, synthetic=synthetic)


class DeclaredHeadings(Headings):
    """Finds the profile's columns: by their exact spelling, or else whatever the case, spaces and punctuation."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._exact: dict[str, list[tuple[str, int]]] = defaultdict(list)
        self._plain: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for name, column in profile.columns.items():
            # The lender's spellings outrank our name, which an analyst may have given to a column of their own.
            for rank, spelling in enumerate((*column.instead, *column.headings, name), -len(column.instead)):
                self._exact[spelling.strip()].append((name, rank))
                self._plain[plain(spelling)].append((name, rank))
        self._plain.pop("", None)
        examples = ", ".join((*column.headings, name)[0] for name, column in list(profile.stored.items())[:3])
        self.missing = f"no header with the profile's columns ({examples}, ...) was found. Check the file."

    def _matches(self, heading: str) -> list[tuple[str, int]]:
        return self._exact.get(heading) or self._plain.get(plain(heading), [])

    def names(self, heading: str) -> set[str]:
        """The profile's columns that a heading feeds."""
        return {name for name, _ in self._matches(heading.strip())}

    def knows(self, heading: str) -> bool:
        return any(name in self.profile.stored for name in self.names(heading))

    def _header_row(self, rows: Rows) -> int | None:
        """The first row that names the most columns: at least two, unless the profile has hardly more."""
        names = {cell: self.names(cell) for cell in set().union(*rows)}
        known = [len(set().union(*map(names.__getitem__, row))) for row in rows]
        return known.index(max(known)) if max(known, default=0) >= 1 + (len(self.profile.stored) > 3) else None

    def layout(self, header: Sequence[str], mixed: bool = False) -> Layout:
        """`mixed` rows are JSON objects, each of which may use another spelling."""
        found: dict[str, list[tuple[int, int]]] = defaultdict(list)
        distinct, passed_over = _distinct(header), []
        for place, heading in enumerate(distinct):
            matches = self._exact.get(heading) or self._matches(header[place].strip())
            for name, rank in dict(reversed(matches)).items():
                found[name].append((rank, place))
            if not matches and not UNNAMED.fullmatch(heading):
                passed_over.append(heading)
        places = {}
        for name in filter(found.__contains__, self.profile.stored):
            ranks, order = zip(*sorted(found[name]), strict=True)
            places[name] = list(order if mixed else order[: sum(rank < 0 for rank in ranks) + 1])
            for rank, place in zip(ranks[1:], order[1:], strict=True):
                if not mixed and ranks.count(rank) > 1 and rank in ranks[: len(places[name])]:
                    raise BadFile(f"the column {shown(header[place])} appears twice. Remove or rename one of the two.")
        if not all(name in places or "".join((name, *c.headings)).isascii() for name, c in self.profile.stored.items()):
            _refuse_lost_letters(passed_over)
        return Layout(distinct, places, len(found), self.profile, self._kind(places), passed_over)

    def unpublished(self, layout: Layout) -> list[str]:
        """The headings passed over that suggest another lender's file. Only a built-in lender's are all known."""
        return []

    def _kind(self, names: dict[str, list[int]]) -> Kind:
        rejections = self.profile.rejections
        others = [self.profile.columns[name] for name in names if name not in rejections]
        roles = {column.role for column in others}
        if roles & {"issued", "decision", "status"} or any(column.known is Known.OUTCOME for column in others):
            return Kind.LOANS
        if "listed" in roles:
            return Kind.LISTINGS
        dated = all(name in names for name in self.profile.names("applied") if name in rejections)
        return Kind.REJECTIONS if rejections and dated and not roles & {"rate", "grade"} else Kind.LOANS
