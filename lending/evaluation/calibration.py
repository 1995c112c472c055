"""Whether probabilities came true, by the ratio of what happened to what was predicted.

A gap in points would pass 0.5% against 2.3% as small. Groups hold equal shares of the information, p(1 − p), so that
the many rows whose chance is next to nothing make one group, and cannot outvote the rest.
"""

from typing import Literal, NamedTuple

import numpy as np

Z = 1.96
SLIGHT, SERIOUS = 1.1, 1.25  # ratios, either way
EVENTS_A_GROUP = 20
Level = Literal["good", "rough", "bad", "unknown"]


class Group(NamedTuple):
    """The share that happened, with its 95% interval, beside the mean prediction."""

    rows: int
    predicted: float
    observed: float
    low: float
    high: float

    @classmethod
    def of(cls, truth: np.ndarray, probability: np.ndarray) -> "Group":
        observed = float(truth.mean())
        return cls(
            len(truth), float(np.clip(probability.mean(), 1e-9, 1 - 1e-9)), observed, *wilson(observed, len(truth))
        )

    def ratios(self) -> tuple[float, float, float]:
        """Observed over predicted, with its interval, for whichever outcome was predicted to be the rarer."""
        shares = np.array([self.observed, self.low, self.high])
        if self.predicted > 0.5:
            return tuple(((1 - shares[[0, 2, 1]]) / (1 - self.predicted)).tolist())
        return tuple((shares / self.predicted).tolist())

    def surely_off(self, factor: float = 1) -> bool:
        _, low, high = self.ratios()
        return low > factor or high < 1 / factor

    @property
    def misses(self) -> bool:
        """By more than chance explains, and by enough to matter."""
        return self.surely_off() and not 1 / SLIGHT <= self.ratios()[0] <= SLIGHT


def wilson(share: float, rows: int) -> tuple[float, float]:
    """A share's 95% interval, which stays wide for a few rows and for a share of 0."""
    spread = Z * np.sqrt(share * (1 - share) / rows + Z**2 / (4 * rows**2))
    middle, scale = share + Z**2 / (2 * rows), 1 + Z**2 / rows
    return float(max((middle - spread) / scale, 0)), float(min((middle + spread) / scale, 1))


def groups(truth: np.ndarray, probability: np.ndarray) -> list[Group]:
    """Up to ten, from the lowest predictions up. Equal predictions stay together."""
    order = np.argsort(probability, kind="stable")
    ranked = probability[order]
    information = np.cumsum(ranked * (1 - ranked))
    count = int(np.clip(information[-1] // EVENTS_A_GROUP, 1, 10))
    cuts = np.searchsorted(ranked, ranked[np.searchsorted(information, np.arange(1, count) / count * information[-1])])
    return [Group.of(truth[rows], probability[rows]) for rows in np.split(order, cuts) if len(rows)]


def verdict(truth: np.ndarray, probability: np.ndarray) -> tuple[Level, str]:
    whole, parts = Group.of(truth, probability), groups(truth, probability)
    _, low, high = whole.ratios()
    missed = sum(part.misses for part in parts)
    places = 1 if min(whole.predicted, 1 - whole.predicted) >= 0.005 else 2
    facts = (
        f"It predicted {whole.predicted:.{places}%} on average and {whole.observed:.{places}%} happened (95% interval "
        f"{whole.low:.{places}%} to {whole.high:.{places}%})"
    )
    if missed and len(parts) > 1:
        facts += f", and {missed} of {len(parts)} groups by predicted chance missed by over a tenth"
    if whole.surely_off(SERIOUS) or 3 * sum(part.surely_off(SERIOUS) for part in parts) > len(parts):
        return "bad", f"{facts}: its probabilities are badly calibrated."
    if whole.misses or missed >= 2:
        return "rough", f"{facts}, so its probabilities are a rough guide only."
    if low < 1 / 1.5 or high > 1.5:
        return "unknown", f"{facts}, which is too wide to say how well its probabilities are calibrated."
    return "good", f"{facts}, so its probabilities can be taken at face value."
