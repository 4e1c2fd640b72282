"""Every smallest set of columns on which a plane separates two classes.

Let D be the convex hull of all differences (positive row - negative row). A set of columns
separates exactly when D, seen on those columns, leaves out the origin. The point of D nearest the
origin is then the normal of the widest plane, and its length is the width of the gap.

Most sets are refuted without finding that point. Two points of D with opposite signs in a column
mix to a point of D that is zero there. A small pool of points is so made zero on all of a set's
columns but the last; if it still has both signs in the last, D holds the origin. One pool serves
every choice of last column. Wolfe's algorithm (1976) finds the nearest point for the sets left.
"""

from collections.abc import Iterator
from itertools import combinations, islice
from math import comb

import numpy as np

from textsvm.numerics.jit import compiled, inlined
from textsvm.runtime.parallel import threaded
from textsvm.svm.planes.hyperplane import Plane

#: The most sets that one search may try: all fours of 120 columns, or all threes of 390.
MOST_SETS = 10_000_000
_POOL = 24
_SETS_PER_CALL = 100_000
#: A narrower gap, in the units of the columns, counts as none.
_NARROWEST = 1e-6


def searchable_size(width: int, largest: int) -> int:
    """The greatest size, up to `largest`, at which every set of columns can be tried."""
    sizes = range(1, min(largest, width) + 1)
    return next((size - 1 for size in sizes if comb(width, size) > MOST_SETS), len(sizes))


def smallest_planes(X: np.ndarray, signs: np.ndarray, largest: int) -> list[Plane]:
    """The widest plane on each smallest separating set of up to `largest` columns, widest first.

    X is (rows, columns), standardized. The nearest rows score +1 and -1, so a plane's margin is
    `1 / norm(weights)`. The list is empty if no such set separates.
    """
    for size in range(1, largest + 1):
        sets, normals = map(np.concatenate, zip(*_separating(X, signs, size), strict=True))
        if len(sets):
            squares = (normals**2).sum(axis=1)
            return [
                _midway(X, signs, sets[i], 2 * normals[i] / squares[i])
                for i in np.argsort(-squares.round(12), kind="stable")
            ]
    return []


def separable(X: np.ndarray, signs: np.ndarray, size: int) -> bool:
    """Whether any set of `size` columns separates. If a smaller one does, so does one of these."""
    return any(len(sets) for sets, _ in _separating(X, signs, size))


def _midway(X: np.ndarray, signs: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> Plane:
    heights = X[:, columns] @ weights
    return Plane(columns, weights, -float(heights[signs > 0].min() + heights[signs < 0].max()) / 2)


def _separating(
    X: np.ndarray, signs: np.ndarray, size: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """In batches, the separating sets of one size and their nearest points: (sets, size) each."""
    above, below = (np.array(X[signs == sign].T, np.float64, order="C") for sign in (1, -1))
    random = np.random.default_rng(0)
    pairs = [side.T[np.resize(random.permutation(side.shape[1]), _POOL)] for side in (above, below)]
    pool, width = np.ascontiguousarray(pairs[0] - pairs[1]), X.shape[1]

    def search(batch: list[tuple[int, ...]]) -> tuple[np.ndarray, np.ndarray]:
        prefixes = np.array(batch, np.int64)
        normals = np.zeros((len(batch), width, size))
        found = np.zeros((len(batch), width), bool)
        _search(above, below, pool, prefixes, normals, found)
        prefix, last = np.nonzero(found)
        return np.column_stack([prefixes[prefix], last]), normals[found]

    remaining = combinations(range(width - 1), size - 1)
    return threaded(search, iter(lambda: list(islice(remaining, _SETS_PER_CALL // width + 1)), []))


@compiled
def _search(
    above: np.ndarray, below: np.ndarray, pool: np.ndarray, prefixes: np.ndarray,
    normals: np.ndarray, found: np.ndarray,
) -> None:  # fmt: skip
    """Try each prefix with each later column. `above` and `below` are (columns, rows)."""
    width, size = normals.shape[1], normals.shape[2]
    pools = np.empty((size, _POOL, width))
    for i in range(_POOL):
        for column in range(width):
            pools[0, i, column] = pool[i, column]
    columns = np.empty(size, np.int64)
    sides = np.empty((2, _POOL), np.int64)
    for p in range(len(prefixes)):
        usable, first = True, 0
        for level in range(size - 1):
            columns[level] = prefixes[p, level]
            first = columns[level] + 1
            usable = usable and _eliminate(pools[level], columns[level], pools[level + 1], sides)
        for last in range(first, width):
            positive = 0
            for i in range(_POOL):
                positive += pools[size - 1, i, last] > 0
            if not (usable and 0 < positive < _POOL):
                columns[size - 1] = last
                found[p, last] = _nearest_point(above, below, columns, normals[p, last])


@inlined
def _eliminate(pool: np.ndarray, column: int, mixed: np.ndarray, sides: np.ndarray) -> bool:
    """Mix points into ones that are zero in `column`, if they have both signs there."""
    ups = downs = 0
    for i in range(_POOL):
        if pool[i, column] > 0:
            sides[0, ups] = i
            ups += 1
        else:
            sides[1, downs] = i
            downs += 1
    if ups == 0 or downs == 0:
        return False
    for i in range(_POOL):
        up, down = sides[0, i % ups], sides[1, i % downs]
        share = pool[up, column] / (pool[up, column] - pool[down, column])
        for later in range(column + 1, pool.shape[1]):
            mixed[i, later] = (1 - share) * pool[up, later] + share * pool[down, later]
    return True


@compiled
def _nearest_point(
    above: np.ndarray, below: np.ndarray, columns: np.ndarray, point: np.ndarray
) -> bool:
    """Set `point`, zero at first, to the point of D nearest the origin. True if there is a gap."""
    size = len(columns)
    corners = np.empty((size + 1, size))
    mix = np.empty(size + 1)
    system = np.empty((size + 1, size + 2))
    count, square = 0, np.inf
    while True:
        # The corner of D that lies lowest along `point`. If it is no lower than `point`, stop.
        up, down = _extreme(above, columns, point, 1.0), _extreme(below, columns, point, -1.0)
        reach = 0.0
        for j in range(size):
            corners[count, j] = above[columns[j], up] - below[columns[j], down]
            reach += corners[count, j] * point[j]
        if reach > 0 and reach > square - 1e-10:
            return True
        mix[count] = 0.0
        count = _settle(corners, mix, count + 1, system)
        before, square = square, 0.0
        for j in range(size):
            point[j] = 0.0
            for i in range(count):
                point[j] += mix[i] * corners[i, j]
            square += point[j] ** 2
        if count > size or square < _NARROWEST**2:
            return False
        if not square < before:  # Rounding has ended the descent.
            return reach > 0


@compiled
def _extreme(side: np.ndarray, columns: np.ndarray, direction: np.ndarray, sign: float) -> int:
    """The row that lies lowest along `sign * direction`."""
    best, lowest = 0, np.inf
    for row in range(side.shape[1]):
        height = 0.0
        for j in range(len(columns)):
            height += side[columns[j], row] * direction[j]
        if sign * height < lowest:
            best, lowest = row, sign * height
    return best


@inlined
def _settle(corners: np.ndarray, mix: np.ndarray, count: int, system: np.ndarray) -> int:
    """Wolfe's inner loop: move `mix` towards the point of the corners' affine hull nearest 0.

    A corner whose share falls to zero on the way is dropped. Returns how many are left.
    """
    while True:
        # That point's mix is proportional to the solution of (1 + corners . corners') u = 1.
        for i in range(count):
            system[i, count] = 1.0
            for k in range(count):
                system[i, k] = 1.0
                for j in range(corners.shape[1]):
                    system[i, k] += corners[i, j] * corners[k, j]
        for i in range(count):  # Gauss-Jordan elimination.
            for k in range(count):
                factor = system[k, i] / system[i, i] if k != i else 0.0
                for j in range(i, count + 1):
                    system[k, j] -= factor * system[i, j]
        total = 0.0
        for i in range(count):
            system[i, count] /= system[i, i]
            total += system[i, count]
        step, leaving = 1.0, -1
        for i in range(count):
            target = system[i, count] / total
            if target < 0 and mix[i] / (mix[i] - target) < step:
                step, leaving = mix[i] / (mix[i] - target), i
        for i in range(count):
            mix[i] += step * (system[i, count] / total - mix[i])
        if leaving < 0:
            return count
        count -= 1
        mix[leaving] = mix[count]
        for j in range(corners.shape[1]):
            corners[leaving, j] = corners[count, j]
