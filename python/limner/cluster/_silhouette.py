from typing import Any

import numpy as np
from numpy.typing import NDArray

from limner import _core, _parameters
from limner._progress import progress_bar
from limner.cluster._distances import measured, row_count, take_rows
from limner.cluster._labels import label_codes


def silhouette_samples(
    X: Any, labels: Any, *, metric: str = "euclidean", verbose: bool = False
) -> NDArray[np.float64]:
    """Each row's silhouette, in O(n) memory.

    With a the row's mean distance to the rest of its cluster and b that to the nearest other
    cluster, it is (b - a) / max(a, b): from -1, misplaced, to 1. A row alone in its cluster gets 0.
    With ``metric="precomputed"``, X holds the distances, square or condensed.
    """
    table, distance = measured(X, metric)
    return _silhouettes(table.view, label_codes(labels, row_count(table)), distance, verbose)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: str = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> float:
    """The mean of `silhouette_samples`: over all rows, or among `sample_size` random ones."""
    table, distance = measured(X, metric)
    view, codes = table.view, label_codes(labels, row_count(table))
    if sample_size is not None:
        rng = np.random.default_rng(_parameters.seed_from(random_state))
        size = min(_parameters.count("sample_size", sample_size), len(codes))
        rows = np.sort(rng.choice(len(codes), size, replace=False))
        view, codes = take_rows(table, distance, rows), codes[rows]
    return float(_silhouettes(view, codes, distance, verbose).mean())


def _silhouettes(
    view: Any, codes: Any, distance: _core.Distance, verbose: bool
) -> NDArray[np.float64]:
    with progress_bar(verbose, "silhouettes") as report:
        return _core.silhouettes(view, codes, distance, report)
