"""Drafting a profile from a lender's own files: the one place where meaning is guessed, once, for a person to read.

survey -> formats -> answers -> roles -> privacy -> units -> grades -> leaks -> directions -> form -> writing

Headings are read as ordinary credit vocabulary, and believed only as far as the cells bear them out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from loanforest import config
from loanforest.lending.drafting import (
    answers,
    directions,
    form,
    formats,
    grades,
    leaks,
    privacy,
    roles,
    units,
    writing,
)
from loanforest.lending.drafting.book import Book, Field, Hints
from loanforest.lending.drafting.files import read_book
from loanforest.lending.errors import UserError
from loanforest.lending.profile import MAX_COLUMNS, ROLES, Profile, Type, Use, parse_profile, profile_path
from loanforest.lending.profile.lender import RESERVED

__all__ = ["Draft", "Hints", "draft", "init"]

_OTHER_HOME = "For another lender, set LOANFOREST_HOME to a new folder, and any DATABASE_URL to a new database."


@dataclass(frozen=True)
class Draft:
    text: str  # of profile.toml
    profile: Profile
    columns: list[tuple[str, str, str]]  # each one's name, its use and the reason
    notes: list[str]  # the guesses that most need a look


def init(paths: Sequence[Path], hints: Hints) -> tuple[Draft, Path]:
    """Draft a profile, and make it this home's. The home must not have a lender yet."""
    _require_empty_home()
    drafted = draft(paths, hints)
    path = profile_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(drafted.text)
    return drafted, path


def draft(paths: Sequence[Path], hints: Hints | None = None) -> Draft:
    hints = hints or Hints()
    _check(hints)
    book, in_rejections = read_book(paths, hints)
    book.state("name", hints.name or "The lender", "" if hints.name else "as pages and reports should call it")
    _give_keys(book)
    formats.find_formats(book)
    answers.find_answers(book, hints)
    formats.widen_flags(book)
    roles.find_roles(book, hints)
    answers.read_running_as_good(book)
    privacy.protect(book)
    units.settle_units(book)
    grades.settle_grades(book)
    privacy.screen(book)
    _rejections_alone(book, in_rejections)
    leaks.find_leaks(book)
    if (width := len(book.stored())) > MAX_COLUMNS:
        raise UserError(f"The book has {width:,} columns to store, and the limit is {MAX_COLUMNS}. Remove some.")
    leaks.find_moments(book)
    units.state_facts(book, hints.currency and hints.currency.upper())
    directions.set_directions(book)
    directions.derive(book)
    form.choose_questions(book)
    directions.flag_codes(book)
    if in_rejections:
        in_rejections += [field for field in book.fields.values() if "true_for" in field.keys and field.in_every_file]
        book.state("rejections", [field.key for field in in_rejections if field.is_stored], "what their files have")
    formats.allow_for_odd_cells(book)
    if not book.role("grade"):
        book.keys.pop("grades", None)
    if not book.inputs():
        book.notes.append("No column is left as an input, so no model can be trained.")

    text = writing.to_toml(book)
    doubts = [
        f"{field.name}: {check.removeprefix('To check: ')}." for field in book.fields.values() for check in field.checks
    ]
    notes = [writing.one_line(note) for note in (*doubts, *book.notes)]
    return Draft(text, parse_profile(text, "The draft"), writing.account(book), notes)


def _check(hints: Hints) -> None:
    if strangers := [role for role in hints.roles if role not in ROLES]:
        raise UserError(f"--role: {strangers[0]!r} is no role. Allowed: {', '.join(ROLES)}.")
    if hints.currency and not (len(hints.currency) == 3 and hints.currency.isascii() and hints.currency.isalpha()):
        raise UserError(f"--currency: {hints.currency!r} is not a currency's three letters, such as EUR.")


def _give_keys(book: Book) -> None:
    """A column is named by its heading, unless the profile keeps that name for itself or has it in another case."""
    seen = set()
    for field in book.fields.values():
        if RESERVED.fullmatch(field.name) or field.name.lower() in seen:
            field.key = book.free_name(f"column {field.name}".strip())
            field.set(headings=[field.name, *field.keys.get("headings", [])])
        seen.add(field.name.lower())


def _rejections_alone(book: Book, in_rejections: list[Field]) -> None:
    for field in in_rejections:
        if not field.in_every_file and not field.role and field.type is not Type.TEXT:
            field.leave_out("Only the rejections have it", use=Use.IGNORED)


def _require_empty_home() -> None:
    settings = config.settings()
    if profile_path().exists():
        raise UserError(
            f"{profile_path()} exists, and is never overwritten. Edit it, or delete it to draft it again. {_OTHER_HOME}"
        )
    if any((settings.home / "models").rglob("*.pkl")):
        raise UserError(f"{settings.home / 'models'} holds a lender's models. Delete it to start again. {_OTHER_HOME}")
    if settings.database_url or any(settings.home.glob("*")):
        from loanforest.lending import store  # slow to import, and a new home has no need of it

        if store.holds_data():
            raise UserError(f"This home holds a lender's data. `loanforest unload` it to start again. {_OTHER_HOME}")
