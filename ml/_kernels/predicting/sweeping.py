"""Finding the leaves of many rows in small trees, with a bit for each row and no walking.

Each distinct test in the forest is put once to a block of rows. Number a tree's leaves from left to right. A split
stands between two neighbouring leaves, and the rows that end to its right are

    beyond | (within & test)

where `within` are the rows that end in its subtree or further right, and `beyond` those that end further right. Both
were found at its ancestors. Neighbouring numbers differ in one bit of their Gray codes, so flipping that bit for those
rows, at every split, leaves each row holding the Gray code of its leaf.

Every split is visited for every row, but for 256 rows to an instruction, which beats a walk until the trees grow large.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ml._kernels.compiling import inline, kernel
from ml._kernels.layout import CATEGORICAL, CODES, FINE, MISSING_LEFT
from ml._kernels.predicting.walking import as_threshold
from ml._kernels.simd import BYTES, aligned, as_bits, as_mask, full, load, lowest_bit, store, where
from ml._kernels.trees import Trees

ROWS = 1024  # in a block
WORDS = ROWS // 32  # in a set of those rows
LEVEL_COST = 90  # of walking a tree, for each level down to its deepest leaf, counted in splits swept
TEST_COSTS = np.array([3, 3, 12, 0, 8, 8])  # of putting a test of each kind
MAX_TESTS = 2**16  # their results must stay in the cache
NUMBER_BITS = 16  # of a leaf within its tree
ALL, NONE, ROOT = range(3)  # the sets of rows that are kept: after the root's, one for each further level
N_SETS = 256
MAX_FEATURES = 4096  # beyond which turning a block by feature costs more than walking it

STEP = np.dtype([("test", np.uint32), *((name, np.uint8) for name in ("within", "beyond", "level", "bit"))], align=True)


class Plan(NamedTuple):
    steps: np.ndarray  # one for each split, parents first
    tests: np.ndarray  # rows of feature, kind, threshold and the split's entry of `Trees.numbers`
    subset_tests: np.ndarray  # the categorical ones, by feature
    subsets: np.ndarray
    first_leaves: np.ndarray


class Scratch(NamedTuple):
    by_feature: np.ndarray  # the block's codes
    passed: np.ndarray  # for each test, the rows that it sends right
    members: np.ndarray  # for each category of one feature, the rows that have it
    categories: np.ndarray  # those that some row has
    sets: np.ndarray
    bits: np.ndarray  # for each bit of a leaf's Gray code, the rows that have it; all empty between trees
    leaves: np.ndarray  # each row's leaf in the tree last swept, counted from that tree's first


_plans: WeakKeyDictionary[Trees, Plan | None] = WeakKeyDictionary()


def plan_for(trees: Trees, n_rows: int) -> Plan | None:
    """None where the rows had better walk."""
    if n_rows < 2 * ROWS:  # a block that is partly empty costs as much as a full one
        return None
    if trees not in _plans:
        _plans[trees] = _make_plan(trees)
    return _plans[trees]


def _make_plan(trees: Trees) -> Plan | None:
    n_splits = len(trees.arrays.feature)
    fits = trees.depths.max() < N_SETS - ROOT and np.diff(trees.first_leaves).max() <= 2**NUMBER_BITS
    walk_cost = LEVEL_COST * (trees.depths + 1).sum()
    if not fits or trees.n_features > MAX_FEATURES or n_splits > walk_cost:
        return None
    steps, tests = np.empty(n_splits, STEP), np.empty((n_splits, 4), np.uint32)
    known, stack = np.zeros((trees.n_features, 2, CODES), np.int32), np.empty((N_SETS, 4), np.int64)
    n_tests = _list_steps(trees.nodes, trees.roots, trees.numbers, trees.first_leaves, known, stack, steps, tests)
    features, kinds = tests[:n_tests, 0], tests[:n_tests, 1]
    if n_tests > MAX_TESTS or n_splits + TEST_COSTS[kinds].sum() > walk_cost:
        return None
    subset_tests = np.flatnonzero(kinds == CATEGORICAL)
    subset_tests = subset_tests[np.argsort(features[subset_tests])]
    return Plan(steps, tests[:n_tests].copy(), subset_tests, trees.subsets, trees.first_leaves)


def make_scratch(plan: Plan, n_features: int) -> Scratch:
    sets = _empty_sets(N_SETS)
    sets[ALL] = 2**32 - 1
    by_feature = np.zeros((n_features, ROWS + 64), np.uint8)  # padded, so that features share no cache set
    return Scratch(
        by_feature=by_feature,
        passed=_empty_sets(len(plan.tests)),
        members=_empty_sets(CODES),
        categories=np.empty(CODES, np.uint8),
        sets=sets,
        bits=_empty_sets(NUMBER_BITS),
        leaves=np.empty(ROWS, np.uint16),
    )


def _empty_sets(n_sets: int) -> np.ndarray:
    return aligned(n_sets, WORDS, dtype=np.uint32)


@kernel
def _list_steps(
    nodes: np.ndarray,
    roots: np.ndarray,
    numbers: np.ndarray,
    first_leaves: np.ndarray,
    known: np.ndarray,
    stack: np.ndarray,
    steps: np.ndarray,
    tests: np.ndarray,
) -> int:
    """Fill `steps` and `tests`, and count the tests. `known` numbers those that splits can share, from 1."""
    n_steps = n_tests = 0
    for tree in range(len(roots)):
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = roots[tree], ALL, NONE, ROOT
        pending = 1
        while pending:
            pending -= 1
            place, within, beyond, level = stack[pending, 0], stack[pending, 1], stack[pending, 2], stack[pending, 3]
            while nodes[place].child != place:
                node = nodes[place]
                test = known[node.feature, node.kind, node.threshold] if node.kind < CATEGORICAL else 0
                if not test:
                    tests[n_tests, 0], tests[n_tests, 1] = node.feature, node.kind
                    tests[n_tests, 2], tests[n_tests, 3] = node.threshold, numbers[place]
                    test = n_tests = n_tests + 1
                    if node.kind < CATEGORICAL:
                        known[node.feature, node.kind, node.threshold] = test
                right = next_leaf = np.int64(node.child + 1)
                while nodes[next_leaf].child != next_leaf:
                    next_leaf = np.int64(nodes[next_leaf].child)
                step = steps[n_steps]
                step.test = test - 1
                step.within, step.beyond, step.level = within, beyond, level
                step.bit = lowest_bit(numbers[next_leaf] - first_leaves[tree])
                stack[pending, 0], stack[pending, 1] = right, level
                stack[pending, 2], stack[pending, 3] = beyond, level + 1
                place, beyond, level = np.int64(node.child), level, level + 1
                n_steps, pending = n_steps + 1, pending + 1
    return n_tests


@inline
def put_tests(plan: Plan, codes: np.ndarray, X: np.ndarray, scratch: Scratch) -> None:
    """Begin a block of at most ROWS rows."""
    by_feature, passed = scratch.by_feature, scratch.passed
    for feature in range(codes.shape[1]):
        for row in range(len(codes)):
            by_feature[feature, row] = codes[row, feature]
    for test in range(len(plan.tests)):
        feature, kind, threshold = plan.tests[test, 0], np.uint8(plan.tests[test, 1]), np.uint8(plan.tests[test, 2])
        shift = np.uint8(kind & MISSING_LEFT)
        for word in range(WORDS if kind != CATEGORICAL else 0):
            passed[test, word] = as_bits(load(by_feature, (feature, word * BYTES)) + shift > threshold)
        for word in range(0, WORDS if kind >= FINE else 0, 2):
            tied = np.int64(as_bits(load(by_feature, (feature, word * BYTES)) + shift == threshold))
            tied |= np.int64(as_bits(load(by_feature, (feature, (word + 1) * BYTES)) + shift == threshold)) << 32
            while tied:
                row, tied = word * BYTES + lowest_bit(tied), tied & (tied - 1)
                if row < len(codes):
                    passed[test, row >> 5] |= np.int64(X[row, feature] > as_threshold(plan.tests[test, 3])) << (
                        row & 31
                    )
    _put_subset_tests(plan, len(codes), scratch)


@inline
def _list_members(codes: np.ndarray, scratch: Scratch) -> int:
    """Fill `scratch.members` and `scratch.categories` from one feature's codes, and count the categories."""
    members, n_categories = scratch.members, 0
    for code in range(CODES):
        for word in range(0, WORDS, 8):
            store(members, (code, word), full(np.uint32(0)))
    for row in range(len(codes)):
        members[codes[row], row >> 5] |= 1 << (row & 31)
    for code in range(CODES):
        anyone = full(np.uint32(0))
        for word in range(0, WORDS, 8):
            anyone = anyone | load(members, (code, word))
        scratch.categories[np.uintp(n_categories)] = code
        n_categories += as_bits(anyone > 0) != 0
    return n_categories


@inline
def _put_subset_tests(plan: Plan, n_rows: int, scratch: Scratch) -> None:
    """The rows that a categorical split sends right are the members of its categories together."""
    feature, n_categories, members = np.int64(-1), 0, scratch.members
    for test in plan.subset_tests:
        if plan.tests[test, 0] != feature:
            feature = np.int64(plan.tests[test, 0])
            n_categories = _list_members(scratch.by_feature[feature, :n_rows], scratch)
        subset = plan.subsets[plan.tests[test, 3]]
        for word in range(0, WORDS, 16):
            first = second = full(np.uint32(0))
            for code in scratch.categories[:n_categories]:
                chosen = full(np.uint32(0 - (subset[code >> 3] >> (code & 7) & 1)))
                first = first | load(members, (code, word)) & chosen
                second = second | load(members, (code, word + 8)) & chosen
            store(scratch.passed, (test, word), first)
            store(scratch.passed, (test, word + 8), second)


@inline
def sweep(plan: Plan, tree: int, scratch: Scratch) -> None:
    """Fill `scratch.leaves`."""
    passed, sets, bits = scratch.passed, scratch.sets, scratch.bits
    first, end = plan.first_leaves[tree], plan.first_leaves[tree + 1]
    for step in plan.steps[first - tree : end - tree - 1]:
        test, within, beyond, level, bit = step.test, step.within, step.beyond, step.level, step.bit
        for word in range(0, WORDS, 8):
            right = load(sets, (beyond, word)) | (load(sets, (within, word)) & load(passed, (test, word)))
            store(sets, (level, word), right)
            store(bits, (bit, word), load(bits, (bit, word)) ^ right)
    n_bits = 0
    while 1 << n_bits < end - first:
        n_bits += 1
    for word in range(WORDS):
        low = high = full(np.uint16(0))
        binary = np.uint32(0)
        for bit in range(n_bits - 1, -1, -1):
            binary = np.uint32(binary ^ bits[bit, word])  # from the Gray code
            bits[bit, word] = 0
            low = low + low + where(as_mask(np.uint16(binary)), full(np.uint16(1)), 0)
            high = high + high + where(as_mask(np.uint16(binary >> 16)), full(np.uint16(1)), 0)
        store(scratch.leaves, (32 * word,), low)
        store(scratch.leaves, (32 * word + 16,), high)
