"""Columns that restate another, such as a wage and its logarithm.

Their rows lie on a curve, and any bend in it would pass for a valley between groups.
"""

import numpy as np
from numpy.typing import NDArray

_PROBES = 300
_LEAST_AGREEMENT = 15
"""Pairs of rows that both columns must order alike before all rows are checked."""
_MOST_EXTRA_DETAIL = 1.05


def find_twins(columns: list[NDArray[np.float64]]) -> dict[int, int]:
    """The place of each column that rises or falls strictly with another, and of that other."""
    if len(columns) < 2:
        return {}
    probes = np.array([column[:: 1 + len(column) // _PROBES] for column in columns])
    steps = np.nan_to_num(np.sign(np.diff(probes)))
    agreement, shared = steps @ steps.T, abs(steps) @ abs(steps).T
    suspects = np.triu((abs(agreement) == shared) & (shared >= _LEAST_AGREEMENT), 1)
    twins: dict[int, int] = {}
    for first, second in np.argwhere(suspects).tolist():
        for kept, twin in ((first, second), (second, first)):
            is_open = kept not in twins and twin not in twins
            if is_open and _follows(columns[twin] * np.sign(agreement[kept, twin]), columns[kept]):
                twins[twin] = kept
    return twins


def _follows(twin: NDArray[np.float64], kept: NDArray[np.float64]) -> bool:
    is_known = ~np.isnan(twin)
    twin, kept = twin[is_known], kept[is_known]
    if np.isnan(kept).any():
        return False
    order = np.lexsort((twin, kept))
    rises, kept_rises = np.diff(twin[order]), np.diff(kept[order]) > 0
    # Rounding may leave the twin a little more detail.
    detail = np.count_nonzero((rises > 0) | kept_rises)
    return bool((rises >= 0).all() and detail <= _MOST_EXTRA_DETAIL * kept_rises.sum())
