"""Sorts a file's rows into loans, rejections and those that cannot be stored, and refuses a file that is neither."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from loanforest.lending.profile import Profile
from loanforest.lending.readers import LINE, BadFile, Kind, OpenFile
from loanforest.lending.readers.errors import shown
from loanforest.lending.readers.text import plain
from loanforest.lending.store.datasets import LOANS, REJECTIONS, UNEMPLOYMENT, Dataset, datasets
from loanforest.lending.store.snapshot import latest_month

_DECISION_HEADING = re.compile("decision|approv|accept|grant|declin|reject|deni|refus|action|outcome|result|status")
_MAX_WATCHED = 10  # unlisted columns whose heading says nothing
_DECLINED = r"(?i)^\s*((loan|application)[ _]?)?(declined?|reject(ed)?|den(y|ied)|refused|not[ _]approved)\s*$"
_NO, _YES = r"(?i)^\s*(0(\.0)?|n|no|false)\s*$", r"(?i)^\s*(1(\.0)?|y|yes|true)\s*$"


@dataclass
class Intake:
    """One file, and what was learned of it while its rows went by."""

    profile: Profile
    file: OpenFile
    snapshot: date | None = None
    words: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # The statuses and grades, by column.
    cancelled: int = 0
    _skipped: Counter[str] = field(default_factory=Counter)
    _first_skipped: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Refuses what the header alone shows."""
        profile, file = self.profile, self.file
        if file.kind is Kind.LISTINGS:
            raise BadFile(
                "it holds listings, which have no outcome to learn from. Use `loanforest portfolio` or `predict`."
            )
        self.dataset = datasets(profile)[
            {Kind.REJECTIONS: REJECTIONS, Kind.UNEMPLOYMENT: UNEMPLOYMENT}.get(file.kind, LOANS)
        ]
        self.required = _required(self.dataset)
        missing = [name for name in self.required if name not in file.columns]
        answers = profile.names("decision", "status", "issued")
        if self.dataset.kind == LOANS and not missing and not set(answers) & set(file.columns):
            missing = profile.names("decision") or answers[:1]  # Nothing shows that these rows became loans.
        if missing:
            headings = " and ".join((*profile.columns[name].headings, name)[0] for name in missing)
            raise BadFile(
                f"it has no column {headings}, which {profile.name}'s {self.dataset.kind} need. To score rows without "
                "storing them, use `loanforest predict`. For another lender's book, begin with `loanforest init`."
            )
        self.expected = profile.rejections if self.dataset.kind == REJECTIONS else tuple(self.dataset.columns)
        if not profile.built_in and len(file.columns) < min(len(file.passed_over), len(self.expected) / 2):
            raise BadFile(
                f"it has only {len(file.columns)} of the {len(self.expected)} columns of {profile.name}, and "
                f"{len(file.passed_over)} others. For another lender, run `loanforest init` in a LOANFOREST_HOME of "
                "its own. If the columns were renamed, list the new names under `headings` in the profile."
            )

    @property
    def skipped(self) -> Counter[str]:
        where = f"first on {self.file.row_word}"
        return Counter({f"{why} ({where} {self._first_skipped[why]})": count for why, count in self._skipped.items()})

    def batches(self) -> Iterator[tuple[Dataset, pl.DataFrame]]:
        watched = self._watched()
        for batch in self.file.batches(also=watched):
            self._refuse_declined(batch, watched)
            for dataset, rows in self._split(batch.drop(watched)):
                for name in self.required:
                    cause = "not a state" if name == "state" else f"no value for {self.file.heading(name)}"
                    rows = self._skip(rows, rows[name].is_null(), cause)
                if len(rows):
                    self._learn(dataset, rows)
                    yield dataset, rows.select(name for name in dataset.profile.stored if name in rows)

    def _split(self, batch: pl.DataFrame) -> list[tuple[Dataset, pl.DataFrame]]:
        name = self.dataset.name("decision")
        if name not in batch.columns or self.dataset.kind != LOANS:
            return [(self.dataset, batch)]

        def decided(meaning: str) -> pl.Series:
            return (self.profile.by_role(batch, "decision").to_series() == meaning).fill_null(False)

        has_no_loan = pl.all_horizontal(pl.all().is_null())
        undecided = self.profile.by_role(batch, "decision", "status", "issued").select(has_no_loan).to_series()
        batch = self._skip(batch, undecided, f"no value for {self.file.heading(name)}")
        batch = self._skip(batch, decided("withdrawn"), "withdrawn")
        declined = decided("declined")
        return [(self.dataset, batch.filter(~declined)), (datasets(self.profile)[REJECTIONS], batch.filter(declined))]

    def _skip(self, rows: pl.DataFrame, unwanted: pl.Series, why: str) -> pl.DataFrame:
        if not (count := int(unwanted.sum())):
            return rows
        self._skipped[why] += count
        self._first_skipped.setdefault(why, rows[LINE].filter(unwanted)[0])
        return rows.filter(~unwanted)

    def _learn(self, dataset: Dataset, rows: pl.DataFrame) -> None:
        self.snapshot = max(filter(None, (self.snapshot, latest_month(dataset.profile, rows))), default=None)
        for name in dataset.profile.names("status", "grade"):
            if name in rows:
                self.words[name].update(rows[name].unique().drop_nulls())
                if dataset.kind == LOANS and (words := dataset.columns[name].values.get("cancelled")):
                    self.cancelled += int(rows[name].is_in(words).sum())

    def _watched(self) -> list[str]:
        """Columns that the profile does not list, and that could say that a row never became a loan."""
        if self.dataset.kind != LOANS or self.dataset.name("decision") in self.file.columns:
            return []
        unlisted = self.file.unpublished if self.profile.built_in else self.file.passed_over
        likely = [heading for heading in unlisted if _DECISION_HEADING.search(plain(heading))]
        return list(dict.fromkeys([*likely, *unlisted[:_MAX_WATCHED]]))

    def _refuse_declined(self, batch: pl.DataFrame, watched: list[str]) -> None:
        for heading in watched:
            cells, name = batch[heading], plain(heading)
            declined = cells.str.contains(_DECLINED)
            if re.fullmatch("(is|loan)?(approved|accepted|granted|decision)", name):
                declined |= cells.str.contains(_NO)
            elif re.fullmatch("(is|loan)?(declined|rejected|denied)", name):
                declined |= cells.str.contains(_YES)
            if declined.any():
                line, text = batch.filter(declined).select(LINE, heading).row(0)
                remedy = (
                    "For a book with decisions, begin with `loanforest init`"
                    if self.profile.built_in
                    else 'Give that column role = "decision" in the profile, or use = "ignored" if it is not one'
                )
                raise BadFile(
                    f"{self.file.row_word} {line}, column {heading}: {shown(text)} says that this application did not "
                    f"become a loan, but the profile does not read that column. {remedy}."
                )


def _required(dataset: Dataset) -> list[str]:
    """Lending Club gave every row an amount and a date, so a row without is damaged. Other books can have gaps."""
    if dataset.kind == UNEMPLOYMENT:
        return ["state", "month", "rate"]
    return list(filter(None, (dataset.name("amount"), dataset.date))) if dataset.profile.built_in else []
