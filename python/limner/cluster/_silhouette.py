from typing import Any

import numpy as np
from numpy.typing import NDArray

from limner import _core, _parameters
from limner._progress import progress_bar
from limner._tables import as_table
from limner.cluster._labels import label_codes


def silhouette_samples(
    X: Any, labels: Any, *, metric: str = "euclidean", verbose: bool = False
) -> NDArray[np.float64]:
    """Each row's silhouette, in O(n) memory.

    With a the row's mean distance to the rest of its cluster and b that to the nearest other
    cluster, it is (b - a) / max(a, b): from -1, misplaced, to 1. A row alone in its cluster gets 0.
    With ``metric="precomputed"``, X holds the distances.
    """
    table = as_table(X)
    codes = label_codes(labels, table.values.shape[0])
    with progress_bar(verbose, "silhouettes") as report:
        return _core.silhouettes(table.view, codes, _parameters.text("metric", metric), report)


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
    if sample_size is not None:
        values = as_table(X).values
        codes = label_codes(labels, values.shape[0])
        rng = np.random.default_rng(_parameters.seed_from(random_state))
        size = min(_parameters.count("sample_size", sample_size), len(codes))
        rows = np.sort(rng.choice(len(codes), size, replace=False))
        X = values[np.ix_(rows, rows)] if metric == "precomputed" else values[rows]
        labels = codes[rows]
    return float(silhouette_samples(X, labels, metric=metric, verbose=verbose).mean())
