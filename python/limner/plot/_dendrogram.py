from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import NDArray

from limner import _parameters
from limner.cluster._trees import as_tree
from limner.plot._style import NEUTRAL, axes_or_new, group_colour, short_text

_MOST_LABELLED_LEAVES = 150


def dendrogram(
    tree: Any,
    *,
    labels: Sequence[Any] | None = None,
    n_clusters: int | None = None,
    max_leaves: int = 50,
    ax: Axes | None = None,
) -> Axes:
    """Draw a linkage matrix, or a fitted estimator's, with leaves down the side.

    Only the last merges are drawn, down to `max_leaves` leaves; a leaf that stands for several
    rows shows their count. `labels` names the rows. The `n_clusters` clusters, by default the
    estimator's, get a colour each.
    """
    if hasattr(tree, "fit"):
        n_clusters = tree.n_clusters_ if n_clusters is None else n_clusters
        tree = tree.linkage_matrix_
    checked = as_tree(tree)
    matrix, rows = checked.matrix(), checked.n_leaves
    names = None if labels is None else list(labels)
    if names is not None and len(names) != rows:
        raise ValueError(f"labels has {len(names)} values, but the tree has {rows} rows")
    first_drawn = rows + max(rows - _parameters.count("max_leaves", max_leaves, 2), 0)
    leaves = _leaves_above(matrix, first_drawn)
    cut = None if n_clusters is None else _parameters.count("n_clusters", n_clusters)
    colour_of = _colours(
        matrix, first_drawn, leaves, cut, None if cut is None else checked.cut(cut)
    )

    ax = axes_or_new(ax, 7, np.clip(1 + 0.16 * len(leaves), 3, 25))
    place = {leaf: (0.0, float(position)) for position, leaf in enumerate(leaves)}
    lines, colours = [], []
    for cluster in range(first_drawn, 2 * rows - 1):
        *children, height, _ = matrix[cluster - rows]
        middle = (place[int(children[0])][1] + place[int(children[1])][1]) / 2
        for child in map(int, children):
            lines.append([place[child], (height, place[child][1]), (height, middle)])
            colours.append(colour_of.get(child, NEUTRAL))
        place[cluster] = (height, middle)
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=1.3))

    def leaf_text(leaf: int) -> str:
        if leaf >= rows:
            return f"{matrix[leaf - rows, 3]:,.0f} rows"
        return f"row {leaf}" if names is None else short_text(names[leaf])

    shown = leaves if len(leaves) <= _MOST_LABELLED_LEAVES else []
    ax.set_yticks(range(len(shown)), map(leaf_text, shown), fontsize=8, parse_math=False)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.set(
        xlim=(0, 1.03 * matrix[:, 2].max(initial=0) or 1),
        ylim=(len(leaves) - 0.3, -0.7),
        xlabel="height",
    )
    return ax


def _leaves_above(matrix: NDArray[np.float64], first_drawn: int) -> list[int]:
    """From the top of the page down: the clusters that the drawn merges start from."""
    rows = len(matrix) + 1
    leaves, waiting = [], [2 * rows - 2]
    while waiting:
        cluster = waiting.pop()
        if cluster < first_drawn:
            leaves.append(cluster)
        else:
            waiting += map(int, matrix[cluster - rows, 1::-1])
    return leaves


def _colours(
    matrix: NDArray[np.float64],
    first_drawn: int,
    leaves: list[int],
    cut: int | None,
    labels: NDArray[np.int32] | None,
) -> dict[int, str]:
    """The colour of each drawn cluster that lies within one cluster of the cut."""
    if cut is None or labels is None:
        return {}
    rows = len(matrix) + 1
    colour_of = {}
    for leaf in (leaf for leaf in leaves if leaf < 2 * rows - cut):
        row = leaf
        while row >= rows:
            row = int(matrix[row - rows, 0])  # The older child, which is the nearer to a row.
        colour_of[leaf] = group_colour(labels[row])
    for cluster in range(first_drawn, 2 * rows - cut):
        colour_of[cluster] = colour_of[int(matrix[cluster - rows, 0])]
    return colour_of
