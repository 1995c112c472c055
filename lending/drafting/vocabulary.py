"""Headings and status words, read as ordinary credit vocabulary.

`LoanAmt`, `KREDITBETRAG` and `montant du prêt` all become the words {loan, amount} through glossary.toml. The patterns
of concepts.toml then say what such words mean. A heading only ever suggests: the cells have to bear it out.
"""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

# The codes that a heading may carry. Those that are also words (ALL, TRY, PEN, TOP...) are left out.
CURRENCIES = frozenset(
    "USD EUR GBP CHF SEK NOK DKK PLN CZK HUF RON BGN CAD AUD NZD JPY CNY HKD TWD SGD INR IDR MYR THB PHP VND KRW BRL "  # noqa: SIM905
    "MXN ARS CLP COP ZAR NGN KES GHS EGP AED SAR ILS RUB UAH PKR BDT DEM".split()
)
_TOKEN = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W\d_A-Za-z]+|%")
_MAX_PHRASE = 4  # tokens that may spell one word, as in "paid in full"
_MAX_TOKEN = 40


class _Pattern(NamedTuple):
    required: list[frozenset[str]]
    forbidden: frozenset[str]
    allowed: frozenset[str] | None

    def fits(self, words: frozenset[str]) -> bool:
        return (
            all(not words.isdisjoint(group) for group in self.required)
            and words.isdisjoint(self.forbidden)
            and (self.allowed is None or words <= self.allowed)
        )


@cache
def _data(name: str) -> dict:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def _pattern(text: str, groups: dict[str, str]) -> _Pattern:
    terms = re.sub(r"\$(\w+)", lambda group: groups[group[1]], text).split()
    words = {term: frozenset(term.lstrip("-=").split("|")) for term in terms}
    required = [words[term] for term in terms if term[0] not in "-="]
    forbidden = frozenset().union(*(words[term] for term in terms if term[0] == "-"))
    others = [words[term] for term in terms if term[0] == "="]
    return _Pattern(required, forbidden, frozenset().union(*required, *others) if others else None)


@cache
def _concepts() -> dict[str, dict[str, list[_Pattern]]]:
    tables = dict(_data("concepts.toml"))
    groups = tables.pop("groups")
    return {
        table: {name: [_pattern(text, groups) for text in texts] for name, texts in concepts.items()}
        for table, concepts in tables.items()
    }


@cache
def _glossary() -> dict[str, tuple[str, ...]]:
    """Every known spelling, to the plain words that it stands for."""
    data = _data("glossary.toml")
    patterns = [pattern for table in _concepts().values() for patterns in table.values() for pattern in patterns]
    used = {
        word for each in patterns for group in (*each.required, each.forbidden, each.allowed or ()) for word in group
    }
    known: dict[str, tuple[str, ...]] = {word: (word,) for word in used.union(*map(str.split, data["words"])) if word}
    known |= dict.fromkeys([*data["fillers"].split(), *map(str.lower, CURRENCIES), "euro", "dollar"], ())
    return known | {
        spelling: tuple(plain.split()) for plain, spellings in data["words"].items() for spelling in spellings.split()
    }


def _tokens(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text.replace("ß", "ss").replace("ł", "l").replace("ø", "o"))
    return _TOKEN.findall("".join(letter for letter in letters if not unicodedata.combining(letter)))


def _look_up(token: str) -> tuple[str, ...] | None:
    glossary = _glossary()
    if token in glossary:
        return glossary[token]
    singulars = (token.removesuffix("s"), re.sub("ies$", "y", token), re.sub("(es|en)$", "", token))
    return next((glossary[word] for word in singulars if len(word) > 2 and word in glossary), None)


@lru_cache(maxsize=4096)
def _compound(token: str) -> tuple[str, ...] | None:
    """The words of `debtinc` or `kreditbetrag`. Every part must be known, or "mortgage" would hold an age."""
    if (whole := _look_up(token)) is not None:
        return whole
    for cut in range(len(token) - 2, 2, -1):
        head, rest = _look_up(token[:cut]), token[cut:]
        if head and (len(rest) > 2 or rest in ("id", "nr", "no", "dt")) and (tail := _compound(rest)) is not None:
            return head + tail
    return None


def _plain_words(tokens: list[str]) -> list[str]:
    words: list[str] = []
    while tokens:
        sizes = range(min(_MAX_PHRASE, len(tokens)), 1, -1)
        size = next((size for size in sizes if _glossary().get("".join(tokens[:size]))), 1)
        token, tokens = "".join(tokens[:size]), tokens[size:]
        if token.isdigit():
            words.append("thousand" if token in ("000", "1000") else "#")
        else:
            found = ("percent",) if token == "%" else _compound(token[:_MAX_TOKEN])
            words.extend((token,) if found is None else found)
    return words


@lru_cache(maxsize=65_536)
def _rank(words: frozenset[str], tags: frozenset[str], table: str, concept: str) -> int | None:
    tries = product((words, words - tags) if tags else (words,), _concepts()[table][concept])
    return next((rank for rank, (each, pattern) in enumerate(tries) if pattern.fits(each)), None)


@dataclass(frozen=True)
class Phrase:
    """A heading, or a cell's text."""

    text: str
    tokens: tuple[str, ...]  # as written, in lower case
    words: frozenset[str]  # in plain English
    tags: frozenset[str]  # its short unknown words, such as a table's prefix, which a pattern may overlook

    def has(self, *words: str) -> bool:
        return not self.words.isdisjoint(words)

    def rank(self, concept: str, table: str = "concepts") -> int | None:
        """How well it fits: 0 is best, and None is not at all."""
        return _rank(self.words, self.tags, table, concept)

    def means(self, concept: str, table: str = "concepts") -> bool:
        return self.rank(concept, table) is not None

    def first_of(self, table: str) -> str | None:
        return next((concept for concept in _concepts()[table] if self.means(concept, table)), None)

    @property
    def currency(self) -> str | None:
        return next((token.upper() for token in self.tokens if token.upper() in CURRENCIES), None)


@lru_cache(maxsize=4096)
def phrase(text: str) -> Phrase:
    tokens = [token.lower() for token in _tokens(text[:200])]
    words = frozenset(_plain_words(tokens))
    return Phrase(text, tuple(tokens), words, frozenset(w for w in words if len(w) <= 3 and w not in _glossary()))


def concepts(table: str) -> list[str]:
    return list(_concepts()[table])


def label(heading: str) -> str:
    """A heading as a person would write it: `NumInqLast6M` is "Number inquiries last 6 M"."""
    spelled_out = _data("glossary.toml")["labels"]
    parts = re.sub(
        r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[0-9])(?=[A-Za-z]{3})|[_.]", " ", heading
    ).split()
    parts = [part for part in parts if part.upper() not in CURRENCIES] or parts
    shouted = heading.isupper()
    words = (spelled_out.get(part.lower(), part if part.isupper() and not shouted else part.lower()) for part in parts)
    text = " ".join(words)
    return text[:1].upper() + text[1:]
