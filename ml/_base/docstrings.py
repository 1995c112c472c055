"""The text that the tree and forest estimators' docstrings share, so that `help()` stands by itself."""

import inspect
import textwrap
from typing import TypeVar

Estimator = TypeVar("Estimator", bound=type)

INPUTS = """\
X is an array, a pandas or polars frame, or a sparse matrix. NaN is a missing value: each split learns which side it
goes to. Columns of text or categories are split by subsets and matched by label; a label that was not seen, or is not
among the 255 commonest, counts as missing. Text that is all numbers is read as numbers. `contributions` gives exact
TreeSHAP values, and `to_state` a form for storing that `ml.from_state` reads in any later version."""

PARAMETERS = {
    "n_estimators": "The number of trees.",
    "criterion": "What a split reduces: {criteria}.",
    "splitter": '"best" takes the best threshold of each feature tried, and "random" draws one.',
    "max_depth": "The most splits on the way to a leaf. None sets no limit.",
    "min_samples_split": "The fewest rows in a node that is split: a number, or a fraction of all rows.",
    "min_samples_leaf": "The fewest rows in a leaf: a number, or a fraction of all rows.",
    "min_events_leaf": "The fewest rows with the event of interest in a leaf.",
    "min_weight_fraction_leaf": "The smallest share of the total weight in a leaf. It must be 0 for survival.",
    "max_features": 'How many features each node tries: a number, a fraction, "sqrt", "log2", or None for all.',
    "max_leaf_nodes": "The most leaves in a tree, whose best splits are kept first. None sets no limit.",
    "min_impurity_decrease": "A node is split only if the tree's weighted impurity falls by at least this much.",
    "cause_weights": "How much each cause counts in a split. None weighs them equally.",
    "bootstrap": "Whether each tree grows on rows drawn with replacement, or on all rows.",
    "max_samples": "The size of each bootstrap sample: a number, or a fraction of all rows. None is all of them.",
    "oob_score": "Whether to set `oob_score_` and the out-of-bag predictions; or a function of (y, predictions).",
    "class_weight": 'A dict from class to weight (a list of them for several targets), "balanced", or '
    '"balanced_subsample" to balance each tree\'s own sample.',
    "ccp_alpha": "The price of a leaf in minimal cost-complexity pruning. 0 prunes nothing.",
    "monotonic_cst": "1, -1 or 0 for each feature, in a list or by name: the prediction, or the chance of the second "
    "of two classes, may only rise with it, only fall, or do either.",
    "categorical_features": "Columns of numbers to treat as categories, by position, name or mask.",
    "voting": '"mean" averages the trees\' class shares, and "majority" their votes. It can be changed after fitting.',
    "tree_engine": '"own", or "sklearn" to grow scikit-learn\'s trees on the same samples as a check.',
    "verbose": "Above 0, `fit` shows a progress bar.",
    "warm_start": "Whether `fit` adds trees to those already grown, up to `n_estimators`.",
    "low_memory": "Accepted as in scikit-survival, and without effect: curves are worked out only when asked for.",
    "n_jobs": "The number of threads. None and -1 mean every core.",
    "random_state": "An integer or a RandomState. A seed gives the same model on any number of threads.",
}


def documented(estimator: Estimator) -> Estimator:
    """Add the inputs and the constructor's parameters to a class's docstring."""
    lines = [inspect.cleandoc(estimator.__doc__ or ""), "", INPUTS, "", "Parameters", "----------"]
    descriptions = PARAMETERS | getattr(estimator, "_descriptions", {})
    criteria = ", ".join(f'"{name}"' for name in getattr(estimator, "_criteria", ()))
    for name, parameter in inspect.signature(estimator).parameters.items():
        text = descriptions[name].format(criteria=criteria)
        lines += [f"{name} : default={parameter.default!r}", textwrap.indent(textwrap.fill(text, 100), "    ")]
    estimator.__doc__ = "\n".join(lines)
    return estimator
