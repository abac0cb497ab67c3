"""A forest that estimates, from a row's features, what each move will bring."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.tree import ExtraTreeRegressor

from .._rules.responses import Floats, Indices

N_TREES = 20
#: The trees split on this many principal components of the payoffs.
N_COMPONENTS = 8
#: A leaf holds 5 rows at least, and a tree has about this many leaves at most.
MOST_LEAVES = 100
#: Predictions are summed for this many rows at a time, so that they stay in the cache.
BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Policy:
    """Picks among `moves` by the sum of the trees' `values` (n_nodes, n_moves)."""

    moves: Indices
    trees: Sequence[Any] = ()
    values: Sequence[Any] = ()

    def __call__(self, features: Any) -> Indices:
        best = np.zeros(len(features), dtype=np.intp)
        leaves = [tree.apply(features, check_input=False) for tree in self.trees]
        for start in range(0, len(features) if self.trees else 0, BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            total = np.zeros((len(best[rows]), len(self.moves)), dtype=np.float32)
            for leaf, values in zip(leaves, self.values, strict=True):
                total += values.take(leaf[rows], axis=0)
            best[rows] = total.argmax(axis=1)
        return self.moves[best]


class Forest:
    """Random trees, each of which leaves some `parts` of the rows out.

    `features` is (n_fits, n_rows, n_features). The trees learn from as many of those fits
    as `payoffs` (n_fits, n_rows, n_moves) has.
    """

    def __init__(
        self, features: Any, payoffs: Floats, weights: Floats, parts: Indices, seed: int
    ):
        rng = np.random.default_rng(seed)
        n_fits, n_rows, _ = payoffs.shape
        self.weights = weights / weights.mean() / n_fits
        self.trees, self.unseen, self.leaves = [], [], []
        # Only the differences between moves matter.
        spread = np.concatenate(payoffs - payoffs.mean(axis=-1, keepdims=True))
        spread -= spread.mean(axis=0)
        axes = np.linalg.eigh(spread.T @ spread)[1][:, -N_COMPONENTS:]
        # Whole numbers add up exactly, so rounding cannot decide between equal splits.
        target = np.round(64 * spread @ axes)
        flat, n_parts = np.vstack(features), parts.max() + 1
        for number in range(N_TREES):
            unseen = (parts - number) % n_parts < max(2 * n_parts // 5, 1)
            seen = np.flatnonzero(np.tile(~unseen, n_fits))
            tree = ExtraTreeRegressor(
                min_samples_leaf=n_fits * max(5, n_rows // (2 * MOST_LEAVES)),
                random_state=int(rng.integers(2**31)),
            )
            tree.fit(flat[seen], target[seen], self.weights[seen % n_rows])
            self.trees.append(tree)
            self.unseen.append(unseen)
            self.leaves.append(tree.apply(flat, check_input=False).reshape(-1, n_rows))

    def values(self, table: Floats, cautions: Sequence[float]) -> list[Floats]:
        """Return each tree's estimates (n_cautions, n_nodes, n_columns) of a table's columns.

        A node of n rows passes on the share n / (n + caution) of what its split found.
        """
        n_fits, n_rows, _ = table.shape
        flat, found = np.concatenate(table), []
        for tree, unseen, leaves in zip(
            self.trees, self.unseen, self.leaves, strict=True
        ):
            nodes = tree.tree_
            parent = np.zeros(nodes.node_count, dtype=np.intp)
            inner = np.flatnonzero(nodes.children_left > 0)
            parent[nodes.children_left[inner]] = parent[nodes.children_right[inner]] = (
                inner
            )
            lineage = np.eye(len(parent))
            for node in range(1, len(parent)):  # parents come before their children
                lineage[node] += lineage[parent[node]]
            where = leaves[:n_fits].ravel(), np.arange(n_fits * n_rows)
            weights = np.tile(self.weights * ~unseen, n_fits)
            members = sparse.csr_array((weights, where), (len(parent), len(flat)))
            sizes = members.sum(axis=1) @ lineage
            means = lineage.T @ (members @ flat) / sizes[:, None]
            shares = sizes[parent] / np.add.outer(cautions, sizes[parent])
            steps = shares[..., None] * (means - means[parent])
            found.append((means[0] + lineage @ steps).astype(np.float32))
        return found

    def out_of_bag(self, values: Sequence[Floats]) -> Floats:
        """Sum, at each fit and row, the `values` of the trees that left the row out."""
        total = np.zeros((*self.leaves[0].shape, values[0].shape[-1]), dtype=np.float32)
        for own, unseen, leaves in zip(values, self.unseen, self.leaves, strict=True):
            total[:, unseen] += own[leaves[:, unseen]]
        return total
