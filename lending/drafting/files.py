"""One or several files as one book. Decisions may be in two: loans, and rejections under their own headings."""

from collections.abc import Sequence
from pathlib import Path

from loanforest.lending.drafting.book import Book, Field, Hints
from loanforest.lending.drafting.survey import Survey, joined, survey
from loanforest.lending.drafting.vocabulary import phrase
from loanforest.lending.errors import UserError
from loanforest.lending.readers import raw_batches
from loanforest.lending.readers.text import plain

_SHARED_ROLES = ("id", "applied", "amount", "term", "income", "score", "region")


def read_book(paths: Sequence[Path], hints: Hints) -> tuple[Book, list[Field]]:
    """The book, and the columns that its files of rejections have, if there are any."""
    surveys = [survey(raw_batches(path)) for path in paths]
    for path, each in zip(paths, surveys, strict=True):
        if not each.rows:
            raise UserError(f"{path.name} has no rows below its header. Give a file of loans or applications.")
    of_loans = [_describes_loans(each, hints) for each in surveys]
    main = max(zip(of_loans, surveys, strict=True), key=lambda pair: (pair[0], len(pair[1].texts)))[1]
    renamed = [_renamed(each, main) for each in surveys]
    for path, each, names in zip(paths, surveys, renamed, strict=True):
        if 2 * len(names) < len(each.texts):
            raise UserError(
                f"{path.name} shares too few columns with the other files to be part of the same book. Give one "
                "lender's files only, with like headings."
            )
    whole, origin = joined([each.renamed(names) for each, names in zip(surveys, renamed, strict=True)])
    book = Book([Field(name, whole.sample[name], whole.texts[name]) for name in whole.texts], len(origin))
    for names in renamed:
        for theirs, ours in names.items():
            if plain(theirs) != plain(ours):
                book.fields[ours].set(headings=sorted({*book.fields[ours].keys.get("headings", []), theirs}))
    if all(of_loans) or not any(of_loans):
        return book, []

    book.approved = (origin[:, None] == [place for place, loans in enumerate(of_loans) if loans]).any(axis=1) * 1.0
    others = [(each, names) for each, names, loans in zip(surveys, renamed, of_loans, strict=True) if not loans]
    rejections = {names.get(name, name) for each, names in others for name in each.texts}
    for field in book.fields.values():
        field.in_every_file = field.name in rejections and field.name in main.texts
    return book, [field for field in book.fields.values() if field.name in rejections]


def _describes_loans(file: Survey, hints: Hints) -> bool:
    """Whether it has a column that only loans have, or holds its own decisions."""
    named = {plain(name) for role, name in hints.roles.items() if role in ("status", "decision", "issued")}
    answers = ("status_column", "decision_column", "any_answer", "yes_defaulted", "yes_repaid")
    return any(
        plain(name) in named
        or any(phrase(name).means(answer, "answers") and phrase(name).words != {"state"} for answer in answers)
        or phrase(name).rank("issued", "roles") == 0
        or phrase(name).rank("rate", "roles") == 0
        for name in file.texts
    )


def _renamed(file: Survey, main: Survey) -> dict[str, str]:
    """The main file's heading for each of this file's that is spelled alike, has the same words, or means the same."""
    names: dict[str, str] = {}
    for sense in (str, plain, lambda name: phrase(name).words, _meaning):
        free = [name for name in main.texts if name not in names.values()]
        ours = {sense(name): name for name in reversed(free)}
        for name in file.texts:
            if name not in names and sense(name) and sense(name) in ours:
                names[name] = ours.pop(sense(name))
    return names


def _meaning(name: str) -> str | None:
    heading = phrase(name)
    role = next((role for role in _SHARED_ROLES if heading.means(role, "roles")), None)
    return role or heading.first_of("questions") or heading.first_of("traits") or heading.first_of("places")
