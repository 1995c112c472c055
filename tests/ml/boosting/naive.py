"""Boosting as a textbook has it: floats, no bins and no histograms. Every cut is tried on the rows themselves."""

import numpy as np
from scipy.special import expit, logit, softmax


def derivatives(loss, y, raw):
    if loss == "multiclass":
        p = softmax(raw, axis=1)
        return p - (y[:, None] == np.arange(raw.shape[1])), p * (1 - p)
    y = y[:, None]
    return {
        "squared_error": lambda: (raw - y, np.ones_like(raw)),
        "binary": lambda: (expit(raw) - y, expit(raw) * expit(-raw)),
        "poisson": lambda: (np.exp(raw) - y, np.exp(raw)),
        "gamma": lambda: (1 - y / np.exp(raw), y / np.exp(raw)),
        "absolute_error": lambda: (np.where(y > raw, -1.0, 1.0), np.ones_like(raw)),
        "quantile": lambda: (np.where(y >= raw, -0.8, 0.2), np.ones_like(raw)),
    }[loss]()


def weighted_quantile(loss, values, weight):
    return np.quantile(values, 0.8 if loss == "quantile" else 0.5, weights=weight, method="inverted_cdf")


def baseline(loss, y, weight):
    if loss == "multiclass":
        logarithms = np.log(np.bincount(y, weight))
        return logarithms - logarithms.mean()
    if loss in ("absolute_error", "quantile"):
        return [weighted_quantile(loss, y, weight)]
    return [{"squared_error": float, "binary": logit}.get(loss, np.log)(np.average(y, weights=weight))]


def best_split(X, g, h, rows, l2, min_leaf):
    """The gain, and the rows of the two sides."""

    def score(side):
        return g[side].sum() ** 2 / (h[side].sum() + l2)

    best = (-np.inf, None, None)
    for column in X[rows].T:
        for value in np.unique(column[~np.isnan(column)]):
            for left in (column <= value, ~(column > value)):
                if min_leaf <= left.sum() <= len(rows) - min_leaf:
                    gain = score(rows[left]) + score(rows[~left]) - score(rows)
                    best = max(best, (gain, rows[left], rows[~left]), key=lambda split: split[0])
    return best


def leaves(X, g, h, n_leaves, l2, min_leaf):
    rows = np.arange(len(X))
    found = [(rows, best_split(X, g, h, rows, l2, min_leaf))]
    while len(found) < n_leaves and max(split[0] for _, split in found) > 0:
        _, split = found.pop(int(np.argmax([split[0] for _, split in found])))
        found += [(side, best_split(X, g, h, side, l2, min_leaf)) for side in split[1:]]
    return [rows for rows, _ in found]


def boost(loss, X, y, weight, n_iterations, n_leaves, l2, min_leaf, learning_rate):
    """The training rows' raw scores."""
    raw = np.tile(baseline(loss, y, weight), (len(y), 1))
    for _ in range(n_iterations):
        gradients, hessians = (each * weight[:, None] for each in derivatives(loss, y, raw))
        for output, (g, h) in enumerate(zip(gradients.T, hessians.T, strict=True)):
            for rows in leaves(X, g, h, n_leaves, l2, min_leaf):
                value = -g[rows].sum() / (h[rows].sum() + l2)
                if loss in ("absolute_error", "quantile"):
                    value = weighted_quantile(loss, y[rows] - raw[rows, 0], weight[rows])
                raw[rows, output] += learning_rate * value
    return raw.squeeze()
