"""The order of the grades: by their names where those are a scale, else by their rates or their default rates."""

import re

import numpy as np

from loanforest.lending.drafting import evidence
from loanforest.lending.drafting.book import Book, Field
from loanforest.lending.drafting.evidence import Floats
from loanforest.lending.profile import Type

_UNGRADED = {"nc", "nr", "ng", "unrated", "not rated", "ungraded", "no rating", "no grade", "unknown", "?"}
_LETTERS = re.compile(r"([A-Z]{1,3})[ -]?(\d{0,2})([-+*]*)", re.IGNORECASE)
_NUMBERED = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*)")


def settle_grades(book: Book) -> None:
    grade = book.role("grade")
    if grade is None:
        return
    others = [field for field in book.undecided() if field is not grade and field.heading.means("grade", "roles")]
    names, cells = dict(grade.words), grade.categories
    for other in others:
        shared = {*other.words} & {*grade.words}
        if not (other.filled & grade.filled).any() and 2 * len(shared) > len(other.words):
            names, cells = {**other.words, **names}, cells.fill_null(other.categories)
            book.fold(other, into=grade)
    if ungraded := [name for name in names if name.lower() in _UNGRADED]:
        grade.set(unknown=ungraded)
    order, basis = _order(book, [name for name in names if name not in ungraded], cells.fill_null("").to_numpy())
    book.state("grades", order, f"best first, {basis}")
    grade.reason += f": {', '.join(order if len(order) < 9 else [*order[:3], '...', order[-1]])} ({basis})"
    grade.ranks = cells.replace_strict(order, range(len(order)), default=None).cast(float).to_numpy()
    for other in others:
        if not other.decided and other.type is Type.CATEGORY and (groups := _groups(grade, other, order)):
            book.state("grade_groups", groups, "for tables")
            other.decide("The grade, more coarsely", role="grade_group")
            break


def _by_name(names: list[str]) -> list[str] | None:
    """AAA, AA, A+, A, A-, B1, B2; or R1, R2, R10. None if the names are no such scale."""
    numbered = [_NUMBERED.fullmatch(name) for name in names]
    if all(numbered) and len({(found[1], found[3]) for found in numbered if found}) == 1:
        return [found[0] for found in sorted(filter(None, numbered), key=lambda found: float(found[2]))]
    lettered = [_LETTERS.fullmatch(name) for name in names]
    if not all(lettered) or not any(name[0] in "AaBb" for name in names):
        return None

    def place(found: re.Match[str]) -> tuple[object, ...]:
        letters, number, signs = found[1].upper(), found[2], found[3]
        return letters[0], -len(letters), letters, int(number or 0), 2 * signs.count("-") - len(signs)

    return [found[0] for found in sorted(filter(None, lettered), key=place)]


def _order(book: Book, names: list[str], cells: np.ndarray) -> tuple[list[str], str]:
    rate, scale = book.role("rate"), _by_name(names)
    measures = {"interest rates": rate.numbers if rate else None, "default rates": book.defaulted}
    measures["approval rates"] = None if book.approved is None else 1 - book.approved
    for basis, risk in measures.items():
        if risk is None or not np.nanmax(risk, initial=-np.inf) > np.nanmin(risk, initial=np.inf):
            continue
        rows = {name: risk[(cells == name) & evidence.known(risk)] for name in names}
        overall = float(np.nanmean(risk))
        # Shrunk a little, so that a rare grade is not ranked by one loan's luck.
        prior = 1e-6 if basis == "interest rates" else 5
        means = {name: (values.sum() + prior * overall) / (len(values) + prior) for name, values in rows.items()}
        if scale:
            weights = np.array([len(rows[name]) for name in scale])
            trend, between = _trend(np.array([means[name] for name in scale]), weights)
            between /= np.nanvar(risk)  # now chi-squared, were all grades alike
            if abs(trend) > 0.85 or between * (1 - trend**2) <= len(scale) + 4 * np.sqrt(2 * len(scale)):
                reverse = trend < 0 and between * trend**2 > 4
                return (scale[::-1], f"by their names and {basis}") if reverse else (scale, "by their names")
        return sorted(names, key=means.__getitem__), f"by their {basis}"
    if not scale:
        book.notes.append("Nothing shows the order of the grades. Put `grades` in order, best first.")
    return scale or sorted(names), "by their names"


def _trend(means: Floats, weights: Floats) -> tuple[float, float]:
    """The weighted correlation of the means with their order, and their sum of squares."""
    if np.count_nonzero(weights) < 2:
        return 0.0, 0.0
    (places, both), (_, spread) = np.cov(np.arange(len(means)), means, aweights=weights, ddof=0)
    trend = both / np.sqrt(places * spread) if spread > 0 else 0.0
    return float(trend), float(weights.sum() * spread)


def _groups(grade: Field, coarse: Field, order: list[str]) -> dict[str, list[str]] | None:
    pairs = {pair for pair in zip(grade.categories, coarse.categories, strict=True) if None not in pair}
    group_of = dict(pairs)
    if len(group_of) < len(pairs) or len(coarse.words) >= len(order):
        return None
    for name in order:  # a grade too rare for the sample, such as G5
        group_of.setdefault(name, next((group for group in coarse.words if name.startswith(group)), None))
    groups = {group_of[name]: [each for each in order if group_of[each] == group_of[name]] for name in order}
    return groups if set(groups) == set(coarse.words) else None
