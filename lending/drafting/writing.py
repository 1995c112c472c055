"""A draft as commented TOML, and as the table that `init` prints."""

import re
from enum import Enum
from typing import Any

import tomlkit
from tomlkit.items import Table

from loanforest.lending.drafting.book import Book, Field
from loanforest.lending.drafting.vocabulary import label
from loanforest.lending.profile import ROLES, Column, Known, Use

_HEADER = """\
What this lender's columns mean, as drafted by `loanforest init`. It is yours to edit: docs/profile.md has every key.
After an edit, `loanforest train` says whether the files must be loaded again."""
# Facts that no file states. They are written as comments, to be filled in.
_UNSTATED = {
    "currency": ('"EUR"', "without one, money is shown as plain numbers"),
    "outcome_months": (12, "if default means default within a fixed time, and not over the whole term"),
    "origination_fee": (0.02, "the share of the amount that a borrower does not get; it enters the APR"),
    "service_fee": (0.01, "the share of each payment that an investor does not get"),
}
_LABELS = {
    "amount": "Loan amount",
    "term": "Term",
    "rate": "Interest rate",
    "grade": "Grade",
    "grade_group": "Grade group",
}
_SECTIONS = (
    "Inputs on the borrower's form",
    "Other inputs",
    "Columns with a role",
    "Protected: never inputs, and kept for the fairness tables",
    "Left out: stored, but never inputs",
    "Ignored: neither read nor stored",
)
_FIRST_KEYS = ("role", "label", "type", "use", "known")


def one_line(text: str) -> str:
    """Users' text in a comment or on a terminal, where a line break or an escape would stop being text."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _section(field: Field) -> int:
    if field.use is Use.INPUT:
        return 0 if field.keys.get("ask") else 1
    if field.use is Use.STORED:
        return 2 if field.role else 4
    return 3 if field.use is Use.PROTECTED else 5


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    return value.value if isinstance(value, Enum) else value


def _item(value: Any) -> Any:
    if isinstance(value, dict):
        inline = tomlkit.inline_table()
        inline.update(value)
        return inline
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return tomlkit.string(value, literal=True)
    item = tomlkit.item(_plain(value))
    return item.multiline(True) if isinstance(value, list) and len(item.as_string()) > 200 else item


def _table(keys: dict[str, Any], comments: list[str]) -> Table:
    table = tomlkit.table()
    for comment in comments:
        table.add(tomlkit.comment(one_line(comment)))
    for key, value in keys.items():
        table.add(key, _item(value))
    return table


def _keys(field: Field) -> dict[str, Any]:
    """Only what the profile would not assume anyway."""
    if field.use is Use.IGNORED:
        return {key: field.keys[key] for key in ("use", "headings", "why") if key in field.keys}
    limit = field.role == "amount" and field.heading.has("limit")
    keys = {
        "label": "Credit limit" if limit else _LABELS.get(field.role or "") or label(one_line(field.name)),
        **field.keys,
    }
    assumed = ROLES[field.role]._asdict() if field.role else {"known": Known.APPLICATION}
    keys = {key: value for key, value in keys.items() if assumed.get(key) != value}
    order = [*_FIRST_KEYS, *(key for key in Column.model_fields if key not in (*_FIRST_KEYS, "why")), "why"]
    return {key: keys[key] for key in sorted(keys, key=order.index)}


def to_toml(book: Book) -> str:
    parts = [re.sub("(?m)^", "# ", _HEADER) + "\n"]
    facts = tomlkit.document()
    for key, value in book.keys.items():
        item = _item(value)
        if comment := book.comments[key]:
            item.comment(comment).trivia.comment_ws = "  "
        facts.add(key, item)
    unstated = (f"# {key} = {value}  # {what}\n" for key, (value, what) in _UNSTATED.items() if key not in book.keys)
    parts.append(facts.as_string() + "".join(unstated))

    fields = [*book.asked, *(field for field in book.fields.values() if field not in book.asked and not field.folded)]
    for place, title in enumerate(_SECTIONS):
        tables = {
            field.key: _table(
                _keys(field), [*[field.reason] * (field.reason not in ("", field.keys.get("why"))), *field.checks]
            )
            for field in fields
            if _section(field) == place
        }
        if place == 0:
            tables |= {name: _table(keys, ["Only on the form"]) for name, keys in book.form.items()}
        if tables:
            parts.append(f"# ---- {title}\n\n{tomlkit.dumps({'columns': tables})}")
    if book.derived:
        tables = {name: _table(keys, []) for name, keys in book.derived.items()}
        parts.append(f"# ---- Inputs that are worked out from the columns\n\n{tomlkit.dumps({'derived': tables})}")
    return "\n".join(parts)


def account(book: Book) -> list[tuple[str, str, str]]:
    """Each column of the file, then each derived input: its name, its use and the reason."""
    rows = [(field.name, _use(field), _reason(field)) for field in book.fields.values()]
    rows += [(name, "derived input", keys["label"]) for name, keys in book.derived.items()]
    return [(one_line(name), use, one_line(reason)) for name, use, reason in rows]


def _use(field: Field) -> str:
    if field.folded:
        return f"{field.folded.role}, too"
    if field.use is Use.INPUT:
        return f"input: {field.role}" if field.role else "input"
    if field.use is Use.STORED:
        return field.role or "left out"
    return field.use.value


def _reason(field: Field) -> str:
    keys = field.keys
    if field.folded or (field.use is not Use.INPUT and not field.role):
        return field.reason
    details: list[Any] = [
        field.use is Use.INPUT and not field.role and field.type.value,
        keys.get("unit") in ("fraction", "years") and f"in {keys['unit'].removesuffix('s')}s",
        "scale" in keys and f"times {keys['scale']:,}",
        "per" in keys and f"per {keys['per']}",
        keys.get("date_format"),
        "ranges" in keys and "ranges",
        "unknown" in keys and f"no value: {', '.join(map(str, _plain(keys['unknown'])))}",
        "more_is" in keys and f"more is {keys['more_is']}",
        field.known is Known.PRICING and field.use is Use.INPUT and "after pricing",
        keys.get("ask") and "asked",
        "from_form" in keys and "worked out on the form",
    ]
    said = "; ".join(filter(None, details))
    return (field.reason or "No sign of a leak") + (f" ({said})" if said else "")
