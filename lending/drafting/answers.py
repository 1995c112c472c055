"""Which column holds the answer, and what each of its words means. This is never guessed from a bare 0 and 1."""

import re
import shlex
from collections.abc import Iterable

import numpy as np

from loanforest.lending.drafting.book import Book, Field, Hints
from loanforest.lending.drafting.evidence import correlation
from loanforest.lending.drafting.vocabulary import phrase
from loanforest.lending.errors import UserError
from loanforest.lending.profile import MEANINGS, Type
from loanforest.lending.readers.text import word_key
from loanforest.lending.readers.words import YES_NO

MAX_WORDS = 40
_RARE = 0.02  # words of unknown meaning may cover this share of the rows, which are then not learned from
_OPPOSITE = {
    **{"defaulted": "repaid", "repaid": "defaulted", "running": "defaulted"},
    **{"approved": "declined", "declined": "approved"},
}
_FLAGS = {"status": ("defaulted", "repaid"), "decision": ("approved", "declined")}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}

Meanings = dict[str, str | None]


def find_answers(book: Book, hints: Hints) -> None:
    """Give out the roles status and decision."""
    chosen = {role: book.named(hints.roles[role]) for role in _FLAGS if role in hints.roles}
    for role in sorted(_FLAGS, key=lambda role: not hints.words(role)):
        free = [field for field in book.undecided() if field not in chosen.values() and field.has_words(MAX_WORDS)]
        if role not in chosen and (found := _best(role, free, hints.words(role))):
            chosen[role] = found
    if not chosen and book.approved is None:
        raise _no_answer(book)
    named = {role for role in _FLAGS if role in hints.roles or hints.words(role)}
    if len(chosen) == 2 and len(named) < 2 and _declined_yet_defaulted(chosen, hints):
        titled = chosen["status"].heading.means("status_column", "answers")
        del chosen["decision" if "status" in named or (titled and "decision" not in named) else "status"]
    for role, field in chosen.items():
        if role not in named:
            _require_no_rival(book, role, field, chosen.values())
        _settle(book, role, field, hints.words(role))
    if "status" in chosen:
        _outcome_window(book, chosen["status"])
        if book.approved is None:
            _decision_in_status(book, chosen["status"])


def _declined_yet_defaulted(chosen: dict[str, Field], hints: Hints) -> bool:
    """Then one of the two columns is about the applicant's past, or an earlier stage."""
    rows = []
    for role, meaning in (("status", "defaulted"), ("decision", "declined")):
        meanings = _meanings(role, chosen[role], hints.words(role))
        rows.append((chosen[role].categories.replace_strict(meanings, default=None) == meaning).fill_null(False))
    return bool((rows[0] & rows[1]).sum() > 0.05 * int(rows[0].sum()))


def _require_no_rival(book: Book, role: str, field: Field, taken: Iterable[Field]) -> None:
    """Beside a `target` that says something else, a flag called `default` may well be about an earlier loan."""
    for other in set(book.undecided()) - set(taken) if field.type is Type.FLAG else ():
        bare = other.has_words(2) and all(word_key(word) in YES_NO or word.isdigit() for word in other.words)
        titled = other.heading.has("target") or other.heading.words == {"loan", "status"}
        if bare and titled and abs(correlation(other.numbers, field.numbers)) < 0.9:
            raise _several(role, [other, field])


def _several(role: str, fields: list[Field]) -> UserError:
    return UserError(
        f"Several columns could be the {role}: {_listed(field.name for field in fields)}. Name one, as in "
        f"--role {shlex.quote(f'{role}={fields[0].name}')}."
    )


def _decision_in_status(book: Book, status: Field) -> None:
    """Where "Declined" is one of the statuses, the same heading is read a second time, as the decision."""
    never_lent = {word: phrase(word).first_of("decisions") for word in status.keys["values"].get("cancelled", ())}
    if "declined" not in never_lent.values():
        return
    decision = Field(book.free_name("decision"), status.cells, status.texts)
    decision.set(headings=[status.name])
    book.fields[decision.name] = decision
    meanings = {word: (never_lent[word] or "withdrawn") if word in never_lent else "approved" for word in status.words}
    _settle(book, "decision", decision, {word.lower(): meaning for word, meaning in meanings.items()})


def _status_of(word: str) -> str | None:
    said = phrase(word.rpartition(":")[2] or word)  # what stands before a colon only qualifies the status
    meaning = said.first_of("statuses")
    days = [int(token) for token in said.tokens if token.isdigit()]
    if days and said.has("day") and meaning in (None, "late"):
        if max(days) == 0:
            return "running"
        return "grace" if max(days) < 30 or (max(days) == 30 and (len(days) > 1 or "<" in word)) else "late"
    return meaning


def _own_meanings(role: str, field: Field, written: bool = False) -> Meanings:
    """What the words say by themselves or, for yes and no, what the heading says.

    Where no word says "defaulted", and none is `written` as an option, the latest loans count as defaulted.
    """
    if field.type is Type.FLAG:
        yes = next((m for m in _FLAGS[role] if field.heading.means(f"yes_{m}", "answers")), None)
        return {word: yes and (yes if YES_NO[word_key(word)] else _OPPOSITE[yes]) for word in field.words}
    if role == "decision":
        return {word: phrase(word).first_of("decisions") for word in field.words}
    meanings = {word: _status_of(word) for word in field.words}
    if "repaid" not in meanings.values() and "defaulted" in meanings.values():
        meanings |= {word: "repaid" for word in meanings if not meanings[word] and phrase(word).has("closed")}
    if "defaulted" not in meanings.values() and not written:
        late = [word for word in meanings if meanings[word] == "late"]
        serious = [word for word in late if min(map(int, re.findall(r"\d+", word)), default=90) >= 90]
        meanings |= dict.fromkeys(late if len(meanings) == 2 else serious, "defaulted")
    return meanings


def _meanings(role: str, field: Field, given: dict[str, str]) -> Meanings:
    """The same, but for what the options say."""
    meanings = {
        word: given.get(word.lower(), own)
        for word, own in _own_meanings(role, field, "defaulted" in given.values()).items()
    }
    unnamed = [word for word in meanings if word.lower() not in given]
    if len(meanings) == 2 and len(given) == len(unnamed) == 1:
        meanings[unnamed[0]] = _OPPOSITE[next(iter(given.values()))]
    elif role == "decision" and "approved" in given.values():
        rest = "withdrawn" if "declined" in given.values() else "declined"
        meanings |= {word: rest for word in unnamed if not meanings[word]}
    return meanings


def _merit(role: str, field: Field, given: dict[str, str]) -> tuple[int, ...] | None:
    """How strong a claim the column has to the role, or None if it has none."""
    heading, meanings = field.heading, _own_meanings(role, field)
    if not set(given) <= {word.lower() for word in meanings}:
        return None
    found = set(meanings.values())
    covered = sum(field.words[word] for word, meaning in meanings.items() if meaning) / max(
        sum(field.words.values()), 1
    )
    is_flag = field.type is Type.FLAG
    titled = heading.means(f"{role}_column", "answers")
    general = any(heading.means(kind, "answers") for kind in ("status_column", "decision_column", "any_answer"))
    flagged = any(heading.means(f"yes_{meaning}", "answers") for meaning in _FLAGS[role])
    telling = ("declined",) if role == "decision" else ("defaulted", "repaid", *["running", "late"] * titled)
    speaks = covered > 0.5 and not found.isdisjoint(telling)
    if role == "status" and "cancelled" in found and found.isdisjoint(("defaulted", "repaid", "late")):
        speaks = False  # these are decisions
    if speaks and not (general or flagged):
        # Without a heading to go by, every word must fit, and not describe the applicant's past.
        past = heading.means("credit_report") or heading.has("history", "previous", "last", "credit")
        speaks = None not in found and set(_FLAGS[role]) <= found and not past
    if not speaks and not given:
        return None
    return speaks, general or flagged, not is_flag, titled, -len(heading.words) * is_flag


def _best(role: str, fields: list[Field], given: dict[str, str]) -> Field | None:
    merits = {field: merit for field in fields if (merit := _merit(role, field, given))}
    if not merits:
        if given:
            raise UserError(
                f"No column of statuses or decisions holds {_listed(given)}. Check the spelling, or name the column "
                f"with --role {role}=COLUMN."
            )
        return None
    best = [field for field, merit in merits.items() if merit == max(merits.values())]
    readings = {tuple(field.categories.replace_strict(_own_meanings(role, field), default="")) for field in best}
    if len(best) > 1 and (len(readings) > 1 or not merits[best[0]][0]):
        raise _several(role, best)
    return best[0]


def _settle(book: Book, role: str, field: Field, given: dict[str, str]) -> None:
    if not field.has_words(MAX_WORDS):
        raise UserError(f"{field.name!r} cannot be the {role}: it must hold from 1 to {MAX_WORDS} different values.")
    if strangers := set(given) - {word.lower() for word in field.words}:
        raise UserError(f"{field.name!r} has no value {_listed(strangers)}. It holds {_listed(field.words)}.")
    meanings = _meanings(role, field, given)
    unclear = [word for word, meaning in meanings.items() if not meaning]
    if len(unclear) == len(meanings) or sum(field.words[word] for word in unclear) > _RARE * sum(field.words.values()):
        options = "--approved VALUE" if role == "decision" else "--defaulted VALUE, --repaid VALUE or --running VALUE"
        raise UserError(f"{field.name!r} is the {role}, but what {_listed(unclear)} means is unclear. Pass {options}.")
    values = {each: [word for word in meanings if meanings[word] == each] for each in MEANINGS[role]}
    values = {meaning: words for meaning, words in values.items() if words}
    field.retype(Type.CATEGORY)
    field.decide(
        "; ".join(f"{meaning}: {', '.join(words)}" for meaning, words in values.items()), role=role, values=values
    )
    if unclear:
        field.set(unknown=unclear)
        book.check(field, f"what {_listed(unclear)} means is unclear, so those rows have no {role}. Add it to `values`")
    if late := [word for word in values.get("defaulted", ()) if _status_of(word) == "late" and not given]:
        book.check(field, f"no status says that a loan defaulted, so {_listed(late)} counts as that")
    if len(values.get("declined", ())) > 1 and "approved" in given.values() and "declined" not in given.values():
        book.check(field, f"{_listed(values['declined'])} all count as declined. Move any that are not to `withdrawn`")
    meant = field.categories.replace_strict(meanings, default=None).fill_null("").to_numpy().astype(str)
    if role == "status":
        book.status = meant
    else:
        book.approved = np.select([meant == "approved", meant == "declined"], [1.0, 0.0], np.nan)


def read_running_as_good(book: Book) -> None:
    """Accounts that are only ever current or defaulted, with no term to run, are the good ones and the bad ones."""
    status = book.role("status")
    if status is None or (book.role("issued") and book.role("term")):
        return
    values = status.keys["values"]
    if "running" in values and "defaulted" in values and "repaid" not in values:
        values["repaid"] = values.pop("running")
        book.status = np.where(book.status == "running", "repaid", book.status)
        status.reason = status.reason.replace("running:", "repaid:")
        book.check(status, f"nothing is repaid or has a term to run, so {_listed(values['repaid'])} counts as repaid")


def _outcome_window(book: Book, status: Field) -> None:
    """A heading such as `default_12m` or "default next month" says within what time."""
    tokens = status.heading.tokens
    for before, token in zip(("", *tokens), tokens, strict=False):
        unit = {"m": "month", "y": "year"}.get(token) or next(iter(phrase(token).words & set(_MONTHS_IN)), None)
        count = int(before) if before.isdigit() else int(status.heading.has("next", "first", "within"))
        if unit and 1 <= count * _MONTHS_IN[unit] <= 480:
            book.state("outcome_months", count * _MONTHS_IN[unit], "from the status column's heading")


def _no_answer(book: Book) -> UserError:
    few = [field for field in book.undecided() if field.has_words(MAX_WORDS) and len(field.words) > 1]
    kinds = ("status_column", "decision_column", "any_answer", "yes_defaulted", "yes_repaid", "yes_approved")
    likely = [field for field in few if any(field.heading.means(kind, "answers") for kind in kinds)]
    shown = (likely or [field for field in few if len(field.words) == 2])[-6:]
    column = shown[0].name if len(likely) == 1 else "COLUMN"
    lines = [
        "Cannot tell which column holds the answer, or which of its values is which. Pass one of these:",
        f"  --role {shlex.quote(f'status={column}')} --defaulted VALUE    if it says how each loan ended",
        f"  --role {shlex.quote(f'decision={column}')} --approved VALUE    if it says which applications were approved",
        *(f"{field.name!r} holds {_listed(field.words)}." for field in shown),
    ]
    return UserError("\n".join(lines))


def _listed(words: Iterable[str]) -> str:
    shown = [repr(word) for word in words]
    return ", ".join(shown[:12]) + ", ..." * (len(shown) > 12)
