"""The headers that Lending Club published, and the unemployment table that one of its studies needs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from loanforest.lending.lendingclub.headers import LOAN_HEADER, OTHER_HEADINGS, REJECTION_HEADER
from loanforest.lending.profile import Profile
from loanforest.lending.readers.layouts import DeclaredHeadings, Kind, Layout, Rows
from loanforest.lending.readers.text import plain

_PUBLISHED = {plain(heading) for heading in (*LOAN_HEADER, *REJECTION_HEADER, *OTHER_HEADINGS, "index")}
_UNEMPLOYMENT = DeclaredHeadings(
    Profile.model_validate(
        {
            "quirks": "lendingclub",
            "columns": {
                "month": {"type": "month", "headings": ["month", "date", "period"]},
                "state": {"type": "category", "headings": ["State and area", "addr_state"]},
                "rate": {"type": "percent", "headings": ["Unemployment rate"], "limits": [0, 100]},
                "year": {"type": "text"},  # where the month is a column of 1 to 12
            },
        }
    )
)


class LendingClubHeadings(DeclaredHeadings):
    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self.missing = (
            "no header with Lending Club's column names (loan_amnt, issue_d, Amount Requested, ...) was found. "
            "For another lender's book, run `loanforest init` on it first."
        )

    def knows(self, heading: str) -> bool:
        return super().knows(heading) or _UNEMPLOYMENT.knows(heading)

    def layout(self, header: Sequence[str], mixed: bool = False) -> Layout:
        layout = super().layout(header, mixed)
        if "amount" not in layout.places:
            rates = _UNEMPLOYMENT.layout(header, mixed)
            if {"state", "month", "rate"} <= rates.places.keys():
                return replace(rates, kind=Kind.UNEMPLOYMENT, passed_over=[])
        return layout

    def find(self, rows: Rows) -> Layout | None:
        for index, row in enumerate(rows):
            if any("area" in cell.lower() and plain(cell) == "stateandarea" for cell in row[:5]):
                # BLS spreads its header over four rows. In each column, the lowest word that we know is the name.
                stacks = zip_longest(*rows[index : index + 4], fillvalue="")
                header = [next(filter(_UNEMPLOYMENT.knows, reversed(stack)), stack[0] or "-") for stack in stacks]
                return replace(self.layout(header), rows_above_data=index + 4)
        return super().find(rows) or self._unemployment(rows)

    def _unemployment(self, rows: Rows) -> Layout | None:
        found = _UNEMPLOYMENT.find(rows)
        if found and (layout := self.layout(found.header)).kind is Kind.UNEMPLOYMENT:
            return replace(layout, rows_above_data=found.rows_above_data)
        return None

    def unpublished(self, layout: Layout) -> list[str]:
        return [heading for heading in layout.passed_over if plain(heading) not in _PUBLISHED]
