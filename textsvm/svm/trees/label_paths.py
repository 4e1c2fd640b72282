"""One label's paths through the trees: its score, and the terms behind it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from textsvm.numerics.rows import Rows
from textsvm.svm.trees.beam_search import edge_weights, score_of
from textsvm.svm.trees.forest import Forest, edge_sources


@dataclass(frozen=True)
class LabelPaths:
    forest: Forest
    #: The node that each edge starts from, and the edge that leads to each node; -1 for a root.
    sources: np.ndarray
    edge_to_node: np.ndarray
    #: The edges that lead to each label, shape (labels, trees).
    edges_to_label: np.ndarray

    @classmethod
    def of(cls, forest: Forest) -> Self:
        sources = edge_sources(forest)
        last, inner = (np.flatnonzero(forest.is_leaf[sources] == leaf) for leaf in (True, False))
        edge_to_node = np.full(len(forest.is_leaf), -1)
        edge_to_node[forest.targets[inner]] = inner
        by_label = last[np.argsort(forest.targets[last], kind="stable")]
        return cls(forest, sources, edge_to_node, by_label.reshape(-1, len(forest.roots)))

    def score(self, row: Rows, label: int) -> float:
        edges, trees = self._edges(label)
        scores = self._entries(row, edges).sum(axis=1) + self.forest.biases[edges]
        return float(score_of(np.exp(-np.bincount(trees, _loss(scores))).mean()))

    def contributions(self, row: Rows, label: int) -> np.ndarray:
        """Each entry's share in how far the label's score is from that of an empty document.

        The edges' SVMs are linear, but the steps from them to the score are not. Each step passes
        its change on in proportion: by the slope of its chord between the two documents.
        """
        edges, trees = self._edges(label)
        entries, biases = self._entries(row, edges), self.forest.biases[edges].astype(np.float64)
        # The first row of each of these is the empty document's, and the second is this one's.
        edge_scores = np.stack([biases, biases + entries.sum(axis=1)])
        edge_losses = _loss(edge_scores)
        tree_losses = np.stack([np.bincount(trees, each) for each in edge_losses])
        likelihoods = np.exp(-tree_losses)
        mean = likelihoods.mean(axis=1)
        slopes = (
            _chord(edge_scores, edge_losses)
            * _chord(tree_losses, likelihoods)[trees]
            * _chord(mean, score_of(mean))
        )
        return slopes @ entries / len(self.forest.roots)

    def weights(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns of the label's leaves, and their weights along its paths, tree for tree."""
        forest, leaves = self.forest, self.sources[self.edges_to_label[label]]
        own = [forest.terms[forest.first_term[n] : forest.first_term[n + 1]] for n in leaves]
        columns, edges = np.unique(np.concatenate(own)), self._edges(label)[0]
        weights = edge_weights(forest, self.sources[edges], edges, columns).sum(axis=0)
        return columns[weights != 0], weights[weights != 0] / len(forest.roots)

    def _edges(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """All edges between the label and the roots, and the number of each one's tree."""
        edges, trees = [], []
        for tree, edge in enumerate(self.edges_to_label[label].tolist()):
            while edge >= 0:
                edges.append(edge)
                trees.append(tree)
                edge = self.edge_to_node[self.sources[edge]]
        return np.array(edges), np.array(trees)

    def _entries(self, row: Rows, edges: np.ndarray) -> np.ndarray:
        """What each entry of a one-row matrix adds to each edge's score."""
        return edge_weights(self.forest, self.sources[edges], edges, row.indices) * row.data


def _loss(scores: np.ndarray) -> np.ndarray:
    return np.maximum(1 - scores, 0) ** 2


def _chord(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The slope between the two points along the first axis, or 0 where they coincide."""
    return (y[1] - y[0]) / np.where(x[1] == x[0], np.inf, x[1] - x[0])
