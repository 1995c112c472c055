"""The constants and records that boosting's kernels share.

Gradients and Hessians are fixed-point integers, scaled so that their sums over all rows just fit 32 bits. Sums are
therefore exact: a child's histogram is its parent's less its sibling's, and no result depends on who added what first.
Node values, bounds and gains are in the same units until a tree is written out.
"""

from typing import NamedTuple

import numpy as np

SQUARED, ABSOLUTE, QUANTILE, POISSON, GAMMA, BINOMIAL, MULTINOMIAL = range(7)

GRADIENT, HESSIAN, COUNT = range(3)  # the sums in a bin
PANEL = 8  # columns whose codes fill a 64-bit word, and whose bins fit the first-level cache
CUTS = 8  # scored at once
PADDED_CODES = 256 + 12  # so that equal codes of two columns share no cache set
BLOCK = 256  # rows whose losses are added up together, whatever the number of threads
SAMPLED, CARRIED = range(2)  # the rows that a tree learns from, and those that only need its prediction
NONE = -1

FEATURE = np.dtype(
    [
        *(
            (name, np.int32)
            for name in ("column", "panel", "place", "n_bins", "first_block", "first_list", "commonest")
        ),
        ("categorical", np.int32),
        ("direction", np.int32),  # of its monotonic constraint
    ],
    align=True,
)

NODE = np.dtype(
    [
        *((name, np.int64) for name in ("gradient", "hessian", "count", "depth", "parent", "child", "slot")),
        *((name, np.float64) for name in ("value", "low", "high", "gain")),
        ("unit", np.float32),  # what scales the Hessians of two children, with their penalties, to a sum of 1
        *((f"scaled_{name}", np.float32) for name in ("l2", "value", "low", "high")),
    ],
    align=True,
)

SPLIT = np.dtype(
    [
        ("score", np.float64),  # ranks the splits of one node
        *((name, np.int64) for name in ("feature", "kind", "threshold", "gradient", "hessian", "count")),  # of the left
        ("subset", np.uint8, (32,)),
        ("padding", np.uint8, (40,)),  # to two cache lines, since threads write neighbouring records
    ],
    align=True,
)

# What the threads need to know of the step in hand.
TASK = np.dtype(
    [
        *((name, np.int64) for name in ("iteration", "output", "n_nodes", "parent", "small", "large", "filled")),
        ("min_hessian", np.int64),
        ("l2", np.float64),
        ("hessian_scale", np.float64),
        ("random", np.uint64),
    ],
    align=True,
)


class Table(NamedTuple):
    """The features' codes: see `ml._kernels.boosting.bundling`."""

    panels: np.ndarray  # uint8 (panels, rows * width + padding): each row's codes side by side, to be read as one word
    width: int
    columns: np.ndarray  # uint8 (columns, rows): the same codes, of which a partition reads one column
    features: np.ndarray  # FEATURE
    members: np.ndarray  # the features, panel by panel
    panel_starts: np.ndarray  # where each panel's members begin, then where the last one's end
    decode: np.ndarray  # uint8 (features, 256): the feature's code for each code of its column
    list_starts: np.ndarray  # for each bin of each bundled feature, where its list begins
    lists: np.ndarray  # uint8: the column's codes that fall in the bin


class Targets(NamedTuple):
    """Training rows, then validation rows. Each part is padded to whole blocks with rows of no weight."""

    y: np.ndarray  # float64, or empty for a classifier
    labels: np.ndarray  # uint16, or empty for a regressor
    weights: np.ndarray  # (kinds of block, BLOCK): without sample weights, all whole blocks share one row of ones
    weight_rows: np.ndarray  # per block, its row of those
    raw: np.ndarray  # (outputs, rows): the scores so far
    pairs: np.ndarray  # uint64 (outputs, rows): the gradient in the low half, the Hessian in the high
    scales: np.ndarray  # (outputs, 2): the powers of two by which those were multiplied
    totals: np.ndarray  # (blocks, outputs, 3): the sums of |gradient|, Hessian and, at output 0, loss
    shards: np.ndarray  # (shards, 2, 2): the range of training rows and of validation rows in each thread's care
    exponentials: np.ndarray  # (shards, BLOCK / 4, outputs + 1, 4): scratch for the softmax of a block
    residuals: np.ndarray  # (2, training rows): scratch for the quantile loss


class BoostingParams(NamedTuple):
    loss: int
    quantile: float
    learning_rate: float
    max_leaves: int
    best_first: bool  # false if every node that can be split will be, so that their order is free
    max_depth: int
    min_leaf: int
    l2: float
    max_features: float
    subsample: float
    max_order: int  # the most distinct features on one path
    seed: np.uint64
    n_train: int
    weighted: bool
    scored: bool  # whether the losses are recorded
    patience: int  # iterations without improvement before stopping; 0 never stops
    tol: float


class Tree(NamedTuple):
    """The tree being grown. A right child follows its sibling, and both come after their parent."""

    task: np.ndarray  # one TASK
    nodes: np.ndarray  # NODE
    splits: np.ndarray  # SPLIT: each node's best
    rows: np.ndarray  # uint32 (shards, 2, rows): the SAMPLED and the CARRIED rows, node by node
    spare: np.ndarray  # uint32 (shards, rows)
    ranges: np.ndarray  # (shards, nodes, 2, 2): where a node's rows begin and end
    sums: np.ndarray  # (shards, 2 + padding): the gradient and Hessian of each shard's sample
    goes_right: np.ndarray  # uint8: for each code of the column being split


class Search(NamedTuple):
    """Where splits are looked for. `bins` is all zero between uses."""

    bins: np.ndarray  # int32 (shards, panels, PANEL + 1, PADDED_CODES, 4): the last column is for a bundle's member
    histograms: np.ndarray  # int32 (slots, blocks, 3, CUTS): running sums over each feature's bins
    spent: np.ndarray  # bool (members, slots): no cut leaves enough rows on both sides, here or anywhere below
    wanted: np.ndarray  # (panels, 2): the range of columns that holds the allowed features
    allowed: np.ndarray  # bool per feature: by the interaction constraints
    drawn: np.ndarray  # bool (2, features): those that the smaller and the larger child try
    found: np.ndarray  # SPLIT (panels, 2)
    scores: np.ndarray  # float32 (shards, 256 + padding)
    keys: np.ndarray  # (shards, 256 + padding): by which categories are sorted
    categories: np.ndarray  # int32 (shards, 256 + padding, 5): the three sums, the code, and who has this rank
    ordered: np.ndarray  # int32 (shards, blocks, 3, CUTS): running sums over sorted categories


class Plan(NamedTuple):
    """What only the leading thread touches."""

    groups: np.ndarray  # bool (groups, features): the features that may share a path; no rows if all may
    path: np.ndarray  # the distinct features above a node
    candidates: np.ndarray  # the allowed features
    queue: np.ndarray  # the nodes that can be split, the best last
    free_slots: np.ndarray  # of `Search.histograms`
    gains: np.ndarray  # per feature, over all trees
    losses: np.ndarray  # (iterations + 1, 2): on the training and the validation rows


class Output(NamedTuple):
    """Room for a batch of trees, with a row for each output, in the form of `ml._kernels.layout.TreeArrays`."""

    kind: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    subset: np.ndarray
    weight: np.ndarray
    mean: np.ndarray
    used: np.ndarray  # (outputs, 3): splits, leaves and subsets
