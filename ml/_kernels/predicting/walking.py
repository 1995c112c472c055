"""Walking rows down trees without a branch that depends on the data.

One walk is a chain of dependent loads, so many walkers, each a row in a tree, step down together: the rows of a batch
in one tree, or one row in all the trees. One that has reached its leaf stays there, and is dropped every few steps.

A crowd of rows gets a head start. Near the root so many of them share each node that it is quicker to put the node's
test to the whole crowd, 32 rows to an instruction, than to move those rows one by one.
"""

import numpy as np

from ml._kernels.compiling import inline, read_only
from ml._kernels.layout import CATEGORICAL, CODES, FINE, MISSING_LEFT
from ml._kernels.simd import BYTES, count, full, load, store, where
from ml._kernels.trees import Trees

STRIDE = 4  # steps between two looks at who has arrived
CROWD = 256  # rows that make a crowd, and the sample by which a node's share of it is has_oob
BUSY = 3  # rows of that sample at which a node is worth testing on the whole crowd

# The walkers' registers. The first three are for those under way: the node, the row's start and the walker's number.
# Then, by that number, its row and the leaf's node. CROWN lists the nodes of a head start.
PLACE, AT_ROW, WALKER, ROW, REACHED, CROWN = range(6)
N_REGISTERS = 6

_NO_VALUES = read_only(np.empty((0, 0), np.float32))


def values_for(trees: Trees, codes: np.ndarray, X: np.ndarray | None) -> np.ndarray:
    """X, the float32 values behind the codes, as the kernels take it: empty if no split cuts inside a bin."""
    if not len(trees.arrays.fine_threshold):
        return _NO_VALUES
    if X is None or X.shape != codes.shape:
        raise ValueError("Trees that cut inside bins need the values as well as their codes.")
    return read_only(X)


@inline
def goes_right(nodes: np.ndarray, numbers: np.ndarray, subsets: np.ndarray, place: int, code: int) -> bool:
    node = nodes[place]
    if node.kind == CATEGORICAL:
        return (subsets[numbers[place], code >> 3] >> (code & 7)) & 1 == 1
    return np.uint8(code + (node.kind & MISSING_LEFT)) > node.threshold


@inline
def as_threshold(number: int) -> np.float32:
    return np.uint32(number).view(np.float32)


@inline
def is_tied(nodes: np.ndarray, place: int, code: int) -> bool:
    """Whether a split cuts inside this code's own bin, so that the value must decide."""
    node = nodes[place]
    return (node.kind & FINE | np.uint8(code + (node.kind & MISSING_LEFT)) << 8) == FINE | node.threshold << 8


@inline
def passes_in_bin(nodes: np.ndarray, numbers: np.ndarray, place: int, code: int, X: np.ndarray, row: int) -> bool:
    """Whether a fine split sends right a row that `goes_right` does not."""
    return is_tied(nodes, place, code) and X[row, nodes[place].feature] > as_threshold(numbers[place])


@inline
def transpose(codes: np.ndarray, by_feature: np.ndarray) -> None:
    for start in range(0, by_feature.shape[1] if len(by_feature) else 0, 64):
        for feature in range(codes.shape[1]):
            for row in range(start, min(start + 64, len(codes))):
                by_feature[feature, np.uintp(row)] = codes[np.uintp(row), feature]


@inline
def _head_start(nodes: np.ndarray, root: int, by_feature: np.ndarray, crown: np.ndarray) -> None:
    """Move a crowd through the busy nodes. The last row of `by_feature` ends as each row's position in `crown`."""
    at = by_feature[-1]
    for row in range(len(at)):
        at[row] = 0
    crown[0], size, position = root, 1, 0
    while position < size and size + 2 <= CODES:
        node, visitors = nodes[crown[position]], 0
        for row in range(0, CROWD, BYTES):
            visitors += count(load(at, (row,)) == position)
        if visitors >= BUSY and node.kind < CATEGORICAL:  # leaves and fine splits are of higher kinds
            codes, kind, threshold = by_feature[node.feature], node.kind, node.threshold
            for row in range(0, len(at), BYTES):
                current = load(at, (row,))
                child = where(load(codes, (row,)) + kind > threshold, full(np.uint8(size + 1)), size)
                store(at, (row,), where(current == position, child, current))
            crown[size], crown[size + 1] = node.child, node.child + 1
            size += 2
        position += 1


@inline
def launch(
    nodes: np.ndarray,
    roots: np.ndarray,
    tree: int,
    codes: np.ndarray,
    by_feature: np.ndarray,
    voters: np.ndarray,
    registers: np.ndarray,
) -> tuple[int, int]:
    """Start walkers in as many trees from `tree` on as there is room for. Returns the next tree, and their number."""
    places, rows, crown = registers[PLACE], registers[ROW], registers[CROWN]
    n = 0
    while tree < len(roots) and n + len(codes) <= len(places):
        if len(by_feature):
            _head_start(nodes, roots[tree], by_feature, crown)
            for row in range(len(codes)):
                places[np.uintp(n + row)], rows[np.uintp(n + row)] = crown[by_feature[-1, row]], row
        else:
            for row in range(len(codes)):
                places[np.uintp(n + row)], rows[np.uintp(n + row)] = roots[tree], row
        if len(voters):
            first = n
            for row in range(len(codes)):
                places[np.uintp(n)], rows[np.uintp(n)] = places[np.uintp(first + row)], row
                n += (voters[row, tree >> 3] >> (tree & 7)) & 1
        else:
            n += len(codes)
        tree += 1
    return tree, n


@inline
def walk(
    nodes: np.ndarray,
    numbers: np.ndarray,
    subsets: np.ndarray,
    codes: np.ndarray,
    X: np.ndarray,
    registers: np.ndarray,
    n: int,
) -> None:
    """Take the `n` walkers that were launched to their leaves. X is empty unless some split is fine."""
    places, rows, walkers, reached = registers[PLACE], registers[AT_ROW], registers[WALKER], registers[REACHED]
    flat, values, kept = codes.reshape(codes.size), X.reshape(X.size), np.uint64(0)
    for i in range(n):
        place = reached[i] = places[i]
        places[kept], rows[kept], walkers[kept] = place, registers[ROW, i] * codes.shape[1], i
        kept += np.uint64(nodes[place].child != place)
    while kept:
        n = np.int64(kept).item()
        for _ in range(STRIDE):
            if len(subsets):
                for i in range(n):
                    place = places[i]
                    at = np.uintp(rows[i] + nodes[place].feature)
                    right = goes_right(nodes, numbers, subsets, place, flat[at])
                    if is_tied(nodes, place, flat[at]):
                        right = values[at] > as_threshold(numbers[place])
                    places[i] = nodes[place].child + right
            elif len(values):
                for i in range(n):
                    place = places[i]
                    node = nodes[place]
                    at = np.uintp(rows[i] + node.feature)
                    right = np.uint8(flat[at] + (node.kind & MISSING_LEFT)) > node.threshold
                    if is_tied(nodes, place, flat[at]):
                        right = values[at] > as_threshold(numbers[place])
                    places[i] = node.child + np.uint32(right)
            else:
                for i in range(n):
                    node = nodes[places[i]]
                    code = flat[np.uintp(rows[i] + node.feature)]
                    places[i] = node.child + np.uint32(np.uint8(code + node.kind) > node.threshold)
        kept = np.uint64(0)
        for i in range(n):
            place, walker = places[i], walkers[i]
            reached[walker] = place
            places[kept], rows[kept], walkers[kept] = place, rows[i], walker
            kept += np.uint64(nodes[place].child != place)
