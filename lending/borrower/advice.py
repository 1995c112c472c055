"""What would help. Only the amount, and answers with a declared direction, are changed."""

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
MIN_SHARE_OF_BEST = 0.2  # a step that gains less than this share of what the best one does is not shown
MAX_OPTIONS = 40  # round figures tried for one answer
MAX_PAIRED = 6  # answers that are also tried two at a time
GRID_SIZE = (5, 6)  # across and down

Options = dict[str, np.ndarray]  # for each answer, other values, from the smallest change to the largest


def advise(estimator: Estimator, values: Values) -> tuple[list[Step], Grid | None]:
    """The steps, the most helpful first, and the grid. Nearly all that they try is scored in one call."""
    movable = _movable(estimator, values)
    options = {c.name: found for c in movable if len(found := _options(estimator, c, values[c.name]))}
    if not movable:
        return [], None
    pairs = [{name: options[name][-1:] for name in pair} for pair in combinations(list(options)[:MAX_PAIRED], 2)]
    axes = _axes(estimator, values, movable)
    cells = dict(zip(axes, (each.ravel() for each in np.meshgrid(*axes.values())), strict=True))
    own = {movable[0].name: np.array([values[movable[0].name]])}
    trials = [own, cells, *({name: figures} for name, figures in options.items()), *pairs]
    (now,), chances, *merits = _merits(estimator, values, trials)

    steps = [
        _step(estimator, *_smallest(name, figures, each, _goal(now, each.max())))
        for (name, figures), each in zip(options.items(), merits, strict=False)
        if each.max() >= now + MIN_GAIN
    ]
    if pairs:
        single, joint = np.concatenate(merits[: len(options)]).max(), np.concatenate(merits[len(options) :])
        if joint.max() - now >= max(MIN_GAIN, 3 * (single - now)):
            pair = {name: options[name] for name in pairs[joint.argmax()]}
            steps.append(_joint_step(estimator, values, pair, now, joint.max()))
    steps.sort(key=lambda step: -step.merit)
    steps = [step for step in steps[:MAX_STEPS] if step.merit - now >= MIN_SHARE_OF_BEST * (steps[0].merit - now)]
    if not axes:
        return steps, None
    (across, columns), (down, rows) = axes.items()
    return steps, Grid(down, rows, across, columns, chances.reshape(len(rows), -1).tolist())


def _merits(estimator: Estimator, values: Values, trials: list[Options]) -> list[np.ndarray]:
    """For each trial, the merit of every row of its arrays, with the other answers as they are."""
    ends = np.cumsum([max(map(len, trial.values()), default=0) for trial in trials]).tolist()
    changed = {name: np.full(ends[-1], values[name], float) for name in set().union(*trials)}
    for trial, end in zip(trials, ends, strict=True):
        for name, figures in trial.items():
            changed[name][end - len(figures) : end] = figures
    merits = estimator.merit({**values, **changed})
    return [merits[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _joint_step(estimator: Estimator, values: Values, pair: Options, now: float, best: float) -> Step:
    """With two obstacles, such as a low score and much debt, neither change does much until the other is made."""
    changes, goal = {name: float(figures[-1]) for name, figures in pair.items()}, _goal(now, best)
    first, second = pair
    # Ease the first only half way at first, or it would take all the slack and leave the second at its extreme.
    for name, aim in ((first, (goal + best) / 2), (second, goal), (first, goal)):
        eased, merit = _smallest(name, pair[name], estimator.merit({**values, **changes, name: pair[name]}), aim)
        changes |= eased
    return _step(estimator, changes, merit)


def _goal(now: float, best: float) -> float:
    return now + max(MIN_GAIN, SHARE_OF_GAIN * (best - now))


def _smallest(name: str, figures: np.ndarray, merits: np.ndarray, goal: float) -> tuple[dict[str, float], float]:
    first = np.argmax(merits >= min(goal, merits.max()))
    return {name: float(figures[first])}, float(merits[first])


def _movable(estimator: Estimator, values: Values) -> list[Column]:
    """The numbers given that the lead model reads: the amount, the score, then the others that have a direction.

    Not the income: nobody can choose it, and advice to raise it reads as advice to overstate it.
    """
    read = estimator.sources(estimator.lead.columns)
    given = (each.column for name, each in estimator.questions.items() if name in read and values.get(name) is not None)
    found = [c for c in given if c.is_number and c.role != "income" and (c.more_is or c.role == "amount")]
    found = [c for c in found if (c.role, c.more_is) != ("amount", "better")]  # never advise a larger loan
    return sorted(found, key=lambda column: (column.role != "amount", column.role != "score"))


def _options(estimator: Estimator, column: Column, own: float) -> np.ndarray:
    """Round figures as far as a person might go: half the amount, or else past the typical borrower's value."""
    sign, deciles = 1 if column.more_is == "better" else -1, estimator.deciles(column.name)
    if column.role == "amount":
        farthest = own / 2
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
        if column.more_is == "worse":
            return f"bring your {in_sentence(column.label)} down to {figure}"
        if column.role == "score":
            return f"raise your {in_sentence(column.label)} to {figure}"
        return f"{in_sentence(column.label)} at {figure} instead"

    text = ", and ".join(words(name, value) for name, value in changes.items())
    return Step(changes, text[0].upper() + text[1:], merit)


def _axes(estimator: Estimator, values: Values, movable: list[Column]) -> dict[str, list[float]]:
    """The grid's values across, then down. There is no grid without a chance and two answers to vary."""
    if len(movable) < 2 or estimator.chance is None:
        return {}
    return {c.name: _axis(estimator, c, values, count) for c, count in zip(movable, GRID_SIZE, strict=False)}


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
