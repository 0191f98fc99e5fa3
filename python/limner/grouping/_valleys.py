"""Whether two sets of rows are apart: is there a valley between them, on the axis that best
separates them?"""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from limner.grouping._scales import Floats

Rows = NDArray[np.signedinteger]

_FOLDS = 5
_PEAK_WIDTH = 1.5
"""In a group's standard deviations."""
_SHALLOWEST = 0.75
_LEAST_EVIDENCE = 7.5
# Two compact groups with a deep valley are believed on less evidence.
_COMPACT_SEPARATION, _COMPACT_VALLEY, _COMPACT_EVIDENCE = 3.5, 0.5, 2.5


class Separation(NamedTuple):
    separation: float
    """The distance between the two, in standard deviations."""
    valley: float
    """The density between them, over that of the lower peak."""
    evidence: float
    """The log likelihood ratio for that valley, against a level density."""
    rows: int
    """In the smaller of the two."""

    @property
    def is_apart(self) -> bool:
        # A handful of rows can lie far out by chance.
        needed = max(_COMPACT_SEPARATION, 20 / np.sqrt(self.rows))
        is_compact = self.separation >= needed and self.valley <= _COMPACT_VALLEY
        return self.valley <= _SHALLOWEST and self.evidence >= (
            _COMPACT_EVIDENCE if is_compact else _LEAST_EVIDENCE
        )


Measure = Callable[[Rows, Rows], Separation]


def by_fisher_axis(values: Floats) -> Measure:
    """Each row is placed on an axis found without it, so that chance makes no valley."""

    def measure(*members: Rows) -> Separation:
        sets = [values[rows] for rows in members]
        folds = [np.arange(len(rows)) % _FOLDS for rows in members]
        (start, first), (end, second) = map(_moments_without_each_fold, sets, folds)
        columns, counts = values.shape[1], np.array(list(map(len, members)))
        # A set with few rows says little of its own shape.
        trust = counts / (counts + 5 * columns)
        spread = (trust[0] * first + trust[1] * second) / trust.sum()
        ridge = spread.diagonal(axis1=1, axis2=2) * (1e-6 + columns / counts.sum() ** 1.5) + 1e-12
        spread[:, range(columns), range(columns)] += ridge
        axes = np.linalg.solve(spread, (end - start)[..., None])[..., 0]
        axes /= np.maximum((axes * (end - start)).sum(axis=1, keepdims=True), 1e-300)
        origins = (axes * start).sum(axis=1)
        return valley_between(
            *(
                np.einsum("ij,ij->i", rows, axes[fold]) - origins[fold]
                for rows, fold in zip(sets, folds, strict=True)
            )
        )

    return measure


def _moments_without_each_fold(rows: Floats, folds: Rows) -> tuple[Floats, Floats]:
    centre = rows.mean(axis=0)
    parts = [rows[fold::_FOLDS] - centre for fold in range(_FOLDS)]
    counts = np.maximum(len(rows) - np.bincount(folds, minlength=_FOLDS), 1)[:, None]
    sums = np.array([part.sum(axis=0) for part in parts])
    products = np.array([part.T @ part for part in parts])
    means = (sums.sum(axis=0) - sums) / counts
    squares = (products.sum(axis=0) - products) / counts[..., None]
    return centre + means, squares - means[:, :, None] * means[:, None, :]


def valley_between(first: Floats, second: Floats) -> Separation:
    """From places on one axis, where the second set should lie higher."""
    spreads = np.maximum([first.std(), second.std()], 1e-9)
    separation = float((second.mean() - first.mean()) / np.sqrt((spreads**2).mean()))
    places, fewer = np.sort(np.r_[first, second]), min(len(first), len(second))

    def count(low: Floats, width: Floats) -> Floats:
        return (places.searchsorted(low + width, "right") - places.searchsorted(low)).astype(float)

    peaks, widths, lows = [], [], []
    for own, spread in zip((first, second), spreads, strict=True):
        middles = np.sort(own)[(np.array([0.5, 0.25, 0.75]) * len(own)).astype(int)]
        width = _PEAK_WIDTH * np.clip((middles[2] - middles[1]) / 1.35, spread / 2, spread)
        counts = count(middles - width / 2, width)
        peaks.append(counts.max())
        widths.append(width)
        lows.append(middles[counts.argmax()] - width / 2)
    room = lows[1] - lows[0] - widths[0]
    if room < min(widths) / 3:
        return Separation(max(separation, 0.0), 1.0, 0.0, fewer)
    width = np.geomspace(min(room, min(widths) / 1.5), room, 6)[:, None]
    inside = count(lows[0] + widths[0] + np.linspace(0, 1, 12) * (room - width), width)
    depths, evidences = [], []
    for peak, peak_width in zip(peaks, widths, strict=True):
        depths.append((inside / width) / (peak / peak_width))
        expected = (inside + peak) / (width + peak_width)
        ratio = xlogy(inside, inside / (expected * width)) + xlogy(
            peak, peak / (expected * peak_width)
        )
        evidences.append(np.where(depths[-1] < 1, ratio, 0))
    depth, evidence = np.maximum(*depths).ravel(), np.minimum(*evidences).ravel()
    best = (evidence + 1e6 * (depth <= _SHALLOWEST)).argmax()
    return Separation(separation, min(float(depth[best]), 1.0), float(evidence[best]), fewer)


def merged(
    components: Rows,
    measure: Measure,
    count: int | None = None,
    demand: Callable[[Separation], bool] = lambda _: True,
) -> list[list[int]]:
    """Joins components, the closest first, until `count` groups are left or else all are apart
    and meet any further `demand`."""
    groups: dict[tuple[int, ...], Rows] = {
        (int(c),): np.flatnonzero(components == c) for c in np.unique(components) if c >= 0
    }
    pairs = {(a, b): measure(groups[a], groups[b]) for a, b in combinations(groups, 2)}
    while len(groups) > (count or 1):
        is_apart, _, (first, second) = min(
            (found.is_apart and demand(found), found.separation, pair)
            for pair, found in pairs.items()
        )
        if count is None and is_apart:
            break
        rows = np.sort(np.r_[groups.pop(first), groups.pop(second)])
        pairs = {pair: found for pair, found in pairs.items() if not {first, second} & set(pair)}
        pairs |= {(other, first + second): measure(groups[other], rows) for other in groups}
        groups[first + second] = rows
    return list(map(list, groups))
