"""What would help. Only answers with a declared direction are changed, so a larger change never does less."""

import math
from itertools import combinations

import numpy as np

from loanforest.lending.borrower.estimator import Estimator
from loanforest.lending.borrower.schemas import Grid, Step, Values
from loanforest.lending.borrower.wording import in_sentence, value_words
from loanforest.lending.profile import Column, Type

MIN_GAIN = 0.01
SHARE_OF_GAIN = 0.7  # advise the smallest change that brings this much of what the largest would
MAX_STEPS = 3
MAX_OPTIONS = 40  # round figures tried for one answer
GRID_ROWS, GRID_COLUMNS = 6, 5

Options = dict[str, np.ndarray]  # for each answer, other values, from the smallest change to the largest


def steps(estimator: Estimator, values: Values) -> list[Step]:
    # Nobody can choose their income, and advice to raise it reads as advice to overstate it.
    movable = [column for column in _directed(estimator, values) if column.role != "income"]
    options = {c.name: found for c in movable if len(found := _options(estimator, c, values[c.name]))}
    if not options:
        return []
    now, *largest = _try(estimator, values, [{}, *({name: each[-1]} for name, each in options.items())])
    ranked = sorted(zip(options, largest, strict=True), key=lambda pair: -pair[1])
    found = [
        _step(estimator, *_smallest(estimator, values, name, options[name], _goal(now, best)))
        for name, best in ranked[:MAX_STEPS]
        if best >= now + MIN_GAIN
    ]
    found += _joint_step(estimator, values, {name: options[name] for name, _ in ranked[:6]}, now, ranked[0][1])
    return sorted(found, key=lambda step: -step.merit)[:MAX_STEPS]


def _joint_step(estimator: Estimator, values: Values, options: Options, now: float, best_single: float) -> list[Step]:
    """With two obstacles, such as a low score and much debt, neither change does much until the other is made."""
    pairs = [{name: options[name][-1] for name in pair} for pair in combinations(options, 2)]
    if not pairs:
        return []
    merits = _try(estimator, values, pairs)
    best, changes = merits.max(), pairs[merits.argmax()]
    if best - now < max(MIN_GAIN, 3 * (best_single - now)):
        return []
    # Ease the first only half way at first, or it would take all the slack and leave the second at its extreme.
    first, second = changes
    goal = _goal(now, best)
    for name, aim in ((first, (goal + best) / 2), (second, goal), (first, goal)):
        eased, merit = _smallest(estimator, {**values, **changes}, name, options[name], aim)
        changes |= eased
    return [_step(estimator, changes, merit)]


def _goal(now: float, best: float) -> float:
    return min(now + max(MIN_GAIN, SHARE_OF_GAIN * (best - now)), best)


def _smallest(
    estimator: Estimator, values: Values, name: str, options: np.ndarray, goal: float
) -> tuple[dict[str, float], float]:
    merits = estimator.merit({**values, name: options})
    first = np.argmax(merits >= min(goal, merits.max()))
    return {name: float(options[first])}, float(merits[first])


def _try(estimator: Estimator, values: Values, trials: list[dict[str, float]]) -> np.ndarray:
    names = {name for trial in trials for name in trial}
    changed = {name: np.array([trial.get(name, values[name]) for trial in trials], dtype=float) for name in names}
    return estimator.merit({**values, **changed})


def _directed(estimator: Estimator, values: Values) -> list[Column]:
    """The numbers given that the lead model reads and has a direction for: the amount, the score, then the others."""
    read = estimator.sources(estimator.lead.columns)
    columns = [
        each.column for name, each in estimator.questions.items() if name in read and values.get(name) is not None
    ]
    found = [column for column in columns if column.is_number and column.more_is]
    return sorted(found, key=lambda column: (column.role != "amount", column.role != "score", column.role == "income"))


def _options(estimator: Estimator, column: Column, own: float) -> np.ndarray:
    """Round figures as far as a person might go: half the amount, or else past the typical borrower's value."""
    sign, deciles = 1 if column.more_is == "better" else -1, estimator.deciles(column.name)
    if column.role == "amount":
        farthest = own * 2.0**sign
    elif deciles is None:
        farthest = own * (1 + sign)
    else:
        farthest = sign * max(sign * own + (deciles[9] - deciles[1]) / 2, sign * deciles[5])
    if seen := estimator.seen(column.name):
        farthest = min(max(farthest, seen[0]), seen[1])
    if sign * (farthest - own) <= 0:
        return np.empty(0)
    figures = _round_figures(column, min(own, farthest), max(own, farthest), MAX_OPTIONS)[::sign]
    return figures[sign * (figures - own) > 0]


def _round_figures(column: Column, low: float, high: float, count: int) -> np.ndarray:
    """Up to about `count` multiples of a round step, rising."""
    if column.choices:
        return np.array(sorted(float(choice) for choice in column.choices if low <= float(choice) <= high))
    finest = column.band or (1 if column.type in (Type.COUNT, Type.MONEY) or high - low >= 5 else 0.01)
    step = max(round_step((high - low) / count), finest)
    return (np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * float(step)).round(6)


def round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on, and of their tenths, that is no less."""
    power = 10.0 ** math.floor(math.log10(max(least, 1e-6)))
    return next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least * (1 - 1e-9))


def _step(estimator: Estimator, changes: dict[str, float], merit: float) -> Step:
    def words(name: str, value: float) -> str:
        column, figure = estimator.profile.columns[name], value_words(estimator.profile, name, value)
        if column.role == "amount":
            return f"ask for {figure} instead"
        return f"bring your {in_sentence(column.label)} {'up' if column.more_is == 'better' else 'down'} to {figure}"

    text = ", and ".join(words(name, value) for name, value in changes.items())
    return Step(changes, text[0].upper() + text[1:], merit)


def grid(estimator: Estimator, values: Values) -> Grid | None:
    directed = _directed(estimator, values)
    if len(directed) < 2 or estimator.chance is None:
        return None
    across, down = directed[:2]
    if down.role == "income":  # another income would move the largest amount that can be estimated
        return None
    columns, rows = _axis(estimator, across, values, GRID_COLUMNS), _axis(estimator, down, values, GRID_ROWS)
    cells = {across.name: np.tile(columns, len(rows)), down.name: np.repeat(rows, len(columns))}
    chances = estimator.merit({**values, **cells}).reshape(len(rows), -1)
    return Grid(down.name, rows, across.name, columns, chances.tolist())


def _axis(estimator: Estimator, column: Column, values: Values, count: int) -> list[float]:
    """Round figures across the usual borrowers, the best first. The applicant's own takes the nearest one's place."""
    own, deciles = float(values[column.name]), estimator.deciles(column.name)
    low, high = (0, 2 * own) if deciles is None else (min(deciles[1], own), max(deciles[9], own))
    if column.role == "amount":
        high = min(high, estimator.max_amount(values))
        low = min(low, high / 2)
    if seen := estimator.seen(column.name):
        low, high = max(low, seen[0]), min(high, seen[1])
    figures = _round_figures(column, low, high, 4 * count)
    if not len(figures):
        return [own]
    figures = figures[:: math.ceil(len(figures) / count)]
    figures[np.argmin(abs(figures - own))] = own
    return sorted(set(figures.tolist()), reverse=column.more_is == "better")
