"""A ridge-penalised generalised linear model in which chosen weights cannot be negative.

That bound is what keeps a sum of monotone parts monotone. Scoring may call this, so it needs only NumPy.
"""

from typing import Literal

import numpy as np

Link = Literal["identity", "logit", "log"]
MAX_STEPS = 40
TOLERANCE = 1e-5  # of the loss, as a share


def inverse(link: Link, score: np.ndarray) -> np.ndarray:
    """From a score to the mean that it stands for."""
    if link == "identity":
        return score
    return np.exp(np.minimum(score, 50)) if link == "log" else 1 / (1 + np.exp(np.minimum(-score, 50)))


def variance(link: Link, mean: np.ndarray) -> np.ndarray:
    """Which is also how fast the mean rises with the score."""
    return np.ones_like(mean) if link == "identity" else mean if link == "log" else mean * (1 - mean)


def losses(link: Link, y: np.ndarray, score: np.ndarray) -> np.ndarray:
    """Each row's negative log-likelihood, up to a constant."""
    if link == "identity":
        return (y - score) ** 2 / 2
    if link == "log":
        return inverse(link, score) - y * score
    return np.maximum(score, 0) + np.log1p(np.exp(-abs(score))) - y * score


def fit(
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    link: Link,
    penalty: np.ndarray | float,
    bounded: np.ndarray | bool = True,
    prior: np.ndarray | float = 0.0,
) -> tuple[float, np.ndarray]:
    """The intercept and the weights, by Newton's method. The penalty pulls the weights towards `prior`."""

    def beside(intercept: float, rest: np.ndarray | float) -> np.ndarray:
        return np.append(intercept, np.broadcast_to(rest, X.shape[1]))

    means = X.mean(axis=0)
    design = np.concatenate([np.ones((len(X), 1), X.dtype), X - means], axis=1)
    ridge, centre, at_least_0 = beside(1e-9, penalty), beside(0, prior), beside(0, bounded) > 0

    def assess(theta: np.ndarray) -> tuple[np.ndarray, float]:
        score = (design @ theta.astype(X.dtype)).astype(np.float64)
        return score, weight @ losses(link, y, score) + ridge @ (theta - centre) ** 2 / 2

    theta, average = centre.copy(), np.average(y, weights=weight)
    theta[0] = average if link == "identity" else np.log((average + 1e-12) / (1 + 1e-12 - average * (link == "logit")))
    score, loss = assess(theta)
    for _ in range(MAX_STEPS):
        mean = inverse(link, score)
        scaled = design * np.sqrt(weight * variance(link, mean)).astype(X.dtype)[:, None]
        hessian = scaled.T @ scaled + np.diag(ridge)
        gradient = (weight * (mean - y)).astype(X.dtype) @ design + ridge * (theta - centre)
        step, before = _minimum(hessian, hessian @ theta - gradient, at_least_0) - theta, loss
        for size in 0.5 ** np.arange(20):
            trial = assess(theta + size * step)
            if trial[1] <= loss:
                theta, (score, loss) = theta + size * step, trial
                break
        if link == "identity" or before - loss <= TOLERANCE * abs(loss):
            break
    return float(theta[0] - means @ theta[1:]), theta[1:]


def _minimum(hessian: np.ndarray, linear: np.ndarray, at_least_0: np.ndarray) -> np.ndarray:
    """The least of x'Hx / 2 - b'x within the bounds, by an active set, which in the end may only grow."""
    free, attempt = np.ones(len(linear), bool), 0
    while True:
        x = np.zeros(len(linear))
        x[free] = np.linalg.solve(hessian[np.ix_(free, free)], linear[free])
        negative = at_least_0 & (x < 0)
        released = ~free & (hessian @ x < linear) & (attempt < 12)
        if not (negative.any() or released.any()):
            return x
        free, attempt = (free & ~negative) | released, attempt + 1
