"""Slow, plain versions of what the kernels do, written from the definitions."""

from itertools import combinations
from math import factorial

import numpy as np


def squared_error(y, weight):
    return np.sum(weight * (y - np.average(y, weights=weight)) ** 2)


def gini(y, weight):
    shares = np.bincount(y, weight) / weight.sum()
    return weight.sum() * (1 - np.sum(shares**2))


def decrease_of(impurity):
    return lambda y, w, left: impurity(y, w) - impurity(y[left], w[left]) - impurity(y[~left], w[~left])


def log_rank(y, weight, left, cause_weights=(1, 1, 1)):
    """(seen - expected)² / expected, summed over both sides and all causes, from a table of those at risk."""
    statistic = 0.0
    for cause, cause_weight in enumerate(cause_weights, 1):
        failed = y["event"] == cause
        for side in (left, ~left):
            expected = 0.0
            for time in np.unique(y["time"][failed]):
                at_risk = y["time"] >= time
                expected += (
                    weight[failed & (y["time"] == time)].sum() * weight[at_risk & side].sum() / weight[at_risk].sum()
                )
            if expected > 0:
                statistic += cause_weight * (weight[failed & side].sum() - expected) ** 2 / expected
    return statistic


def aalen_johansen(y, weight, times, n_causes):
    incidence, so_far, surviving = np.zeros((n_causes, len(times))), np.zeros(n_causes), 1.0
    for column, time in enumerate(times):
        at_risk = weight[y["time"] >= time].sum()
        if at_risk:
            events = [weight[(y["time"] == time) & (y["event"] == cause + 1)].sum() for cause in range(n_causes)]
            so_far += surviving * np.array(events) / at_risk
            surviving *= 1 - sum(events) / at_risk
        incidence[:, column] = so_far
    return incidence


def every_split(X, categorical=()):
    """Every way to part the rows by one feature, as a mask of those that go left."""
    for feature, column in enumerate(X.T):
        missing = np.isnan(column)
        values = np.unique(column[~missing])
        if feature in categorical:
            sides = [np.isin(column, some) for size in range(len(values)) for some in combinations(values, size + 1)]
        else:
            sides = [column <= value for value in values]
        for left in sides + ([side | missing for side in sides] if missing.any() else []):
            if not left.all():
                yield left


def goes_left(node, X):
    """Apply a split as `describe_tree` states it."""
    column = X[:, node["feature"]]
    if "categories" in node:
        left = np.isin(column, node["categories"])
    else:
        left = column <= (np.inf if node["threshold"] is None else node["threshold"])
    return np.where(np.isnan(column), node["missing_left"], left)


def nodes_and_rows(node, X, rows):
    """Every node of a described tree, with those of `rows` that reach it."""
    yield node, rows
    if node["leaf"] is None:
        left = goes_left(node, X[rows])
        yield from nodes_and_rows(node["left"], X, rows[left])
        yield from nodes_and_rows(node["right"], X, rows[~left])


def leaves_and_rows(model, tree, X, rows=None):
    nodes = nodes_and_rows(model.describe_tree(tree, depth=900), X, np.arange(len(X)) if rows is None else rows)
    return [(node, rows) for node, rows in nodes if node["leaf"] is not None]


def shapley_values(root, x):
    """By the definition: each feature's mean marginal effect over every coalition of the others."""

    def expected(node, known):
        if node["leaf"] is not None:
            return node["value"]
        if node["feature"] in known:
            return expected(node["left" if goes_left(node, x[None])[0] else "right"], known)
        return sum(node[side]["weight"] * expected(node[side], known) for side in ("left", "right")) / node["weight"]

    n, values = len(x), np.zeros(len(x))
    for feature in range(n):
        for size in range(n):
            share = factorial(size) * factorial(n - size - 1) / factorial(n)
            for known in combinations(set(range(n)) - {feature}, size):
                values[feature] += share * (expected(root, {*known, feature}) - expected(root, known))
    return values
