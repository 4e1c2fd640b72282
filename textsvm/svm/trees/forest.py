"""Label trees as flat arrays, in memory and in a file."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from textsvm.numerics.rows import checked, offsets


class Forest(NamedTuple):
    """Nodes are numbered so that each tree's root comes first, and a child after its parent.

    A node's weights are grouped by term, so one look-up serves all of its edges.
    """

    roots: np.ndarray
    #: The edges of node n are those from `first_edge[n]` to `first_edge[n + 1]`; so for its terms.
    first_edge: np.ndarray
    first_term: np.ndarray
    #: Whether each node's edges lead to labels. Otherwise they lead to nodes.
    is_leaf: np.ndarray
    #: The unit of each node's weights.
    units: np.ndarray
    #: For each edge, the node or label that it leads to, and its SVM's bias.
    targets: np.ndarray
    biases: np.ndarray
    #: Each node's rising columns, and where each one's weights start.
    terms: np.ndarray
    first_weight: np.ndarray
    #: For each weight, its edge among those of its node, and its value in the node's unit.
    branches: np.ndarray
    weights: np.ndarray


_TYPES = {
    "roots": np.int64,
    "first_edge": np.int64,
    "first_term": np.int64,
    "is_leaf": np.bool_,
    "units": np.float32,
    "targets": np.int32,
    "biases": np.float32,
    "terms": np.uint32,
    "branches": np.uint8,
    "weights": np.int16,
}


def forest_arrays(forest: Forest) -> dict[str, np.ndarray]:
    """For a file. Counts of one byte stand in for `first_weight`, which has eight."""
    counts = np.diff(forest.first_weight).astype(np.uint8)
    return {name: getattr(forest, name) for name in _TYPES} | {"weight_counts": counts}


def forest_from_arrays(arrays: Mapping[str, np.ndarray], width: int, labels: int) -> Forest:
    """The inverse of `forest_arrays`. Raises ValueError unless compiled code can trust them."""
    forest = Forest(
        first_weight=offsets(checked(arrays["weight_counts"], np.uint8, None)),
        **{name: checked(arrays[name], dtype, None) for name, dtype in _TYPES.items()},
    )
    if not (_has_sound_shape(forest, labels) and _has_sound_weights(forest, width)):
        raise ValueError("the label trees point outside themselves")
    return forest


def _has_sound_shape(forest: Forest, labels: int) -> bool:
    nodes, trees = len(forest.is_leaf), len(forest.roots)

    def divides(starts: np.ndarray, pieces: int, *wholes: np.ndarray) -> bool:
        ends_fit = len(starts) == pieces + 1 and all(starts[-1] == len(each) for each in wholes)
        return ends_fit and starts[0] == 0 and bool((starts[1:] >= starts[:-1]).all())

    if not (
        trees
        and len(forest.units) == nodes
        and divides(forest.first_edge, nodes, forest.targets, forest.biases)
        and divides(forest.first_term, nodes, forest.terms)
        and divides(forest.first_weight, len(forest.terms), forest.branches, forest.weights)
    ):
        return False
    sources = edge_sources(forest)
    to_label = forest.is_leaf[sources]
    children = forest.targets[~to_label]
    # Every node is a root or has one earlier parent, and every label is there once for each tree.
    return (
        bool((children > sources[~to_label]).all())
        and np.array_equal(np.sort(np.append(children, forest.roots)), np.arange(nodes))
        and np.array_equal(np.sort(forest.targets[to_label]), np.arange(labels).repeat(trees))
    )


def _has_sound_weights(forest: Forest, width: int) -> bool:
    starts = forest.first_weight[forest.first_term]
    filled = np.flatnonzero(np.diff(starts))
    highest = np.maximum.reduceat(forest.branches, starts[filled])
    return bool((highest < np.diff(forest.first_edge)[filled]).all() & (forest.terms < width).all())


def edge_sources(forest: Forest) -> np.ndarray:
    """The node that each edge starts from."""
    return np.repeat(np.arange(len(forest.is_leaf)), np.diff(forest.first_edge))
