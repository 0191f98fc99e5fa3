"""Bringing columns of numbers to a common scale, on which ties and skew make no false groups."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from limner import _core

Floats = NDArray[np.float64]

_MOST_SPIKES = 3
_LEAST_SPIKE_SHARE = 0.02
_HEAVY_SKEW = 0.25
_WILD_DEVIATIONS = 12


@dataclass(frozen=True)
class Scale:
    """What `ColumnPlan` needs to know of one column."""

    knee: float = 0.0
    shift: float = 0.0
    scale: float = 1.0
    spikes: tuple[float, ...] = ()


def plan_of(scales: list[Scale]) -> _core.ColumnPlan:
    spikes = np.full((max(len(s.spikes) for s in scales), len(scales)), np.nan)
    for column, scale in enumerate(scales):
        spikes[: len(scale.spikes), column] = scale.spikes
    return _core.ColumnPlan(
        [s.knee for s in scales], [s.shift for s in scales], [s.scale for s in scales], spikes
    )


def without_spikes(scales: list[Scale]) -> list[Scale]:
    return [replace(scale, spikes=()) for scale in scales]


def learn_scale(column: Floats) -> Scale:
    values = np.sort(column[~np.isnan(column)])
    if not len(values) or values[0] == values[-1]:
        return Scale(shift=values[0] if len(values) else 0)
    spikes = _spikes(values)
    values = values[~np.isin(values, spikes)]
    knee = _knee(values)
    values = plan_of([Scale(knee)]).apply(values[:, None])[:, 0] if knee else values
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    spread = (high - low) / 3.29 or np.ptp(values) / 2 or 1.0
    return Scale(knee, float(middle), float(spread), spikes)


def _spikes(values: Floats) -> tuple[float, ...]:
    """Values far commoner than their neighbours, such as zeros for "none" or a ceiling."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 8:
        return ()
    beside = np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
    found = np.flatnonzero(counts >= np.maximum(5 * beside, _LEAST_SPIKE_SHARE * len(values)))
    # Round numbers are popular too, so amid the others a value must be much commoner still.
    is_special = (distinct[found] == 0) | np.isin(found, [0, len(distinct) - 1])
    found = found[counts[found] >= np.where(is_special, 8, max(0.2 * len(values), 8))]
    return tuple(distinct[found[np.argsort(-counts[found])[:_MOST_SPIKES]]].tolist())


def _skew(values: Floats) -> float:
    """From quantiles, so that a few far rows or a small far group do not count."""
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    return float((high + low - 2 * middle) / (high - low)) if high > low else 0.0


def _knee(values: Floats) -> float:
    """Where the logarithm sets in, or 0 if the column is better without."""
    skew, sizes = _skew(values), abs(values[values != 0])
    low, high, top = np.quantile(values, [0.05, 0.95, 0.99])
    # A second group skews a column too, but leaves it a short tail.
    if top - high < (0.12 if values[0] >= 0 else 0.25) * (high - low):
        return 0.0
    # Over a narrow range, the logarithm is as good as a line.
    if skew < _HEAVY_SKEW or not len(sizes) or high < 3 * low:
        return 0.0
    if values[0] > 0:
        knees = np.quantile(sizes, [0, 0.1, 0.5]) * [0.1, 1, 1]
    else:
        knees = np.quantile(sizes, [0.5] if values[0] < 0 else [0.05, 0.5])
    skews = [abs(_skew(np.arcsinh(values / knee))) for knee in knees]
    return float(knees[np.argmin(skews)]) if min(skews) < 0.7 * skew else 0.0


def jittered(rows: Floats, scales: list[Scale], rng: np.random.Generator) -> Floats:
    """Rounded values spread over the gaps that rounding left, which are no valleys."""
    rows = rows.copy()
    for column, scale in zip(rows.T, scales, strict=True):
        plain = ~(np.isnan(column) | np.isin(column, scale.spikes))
        distinct, places, counts = np.unique(column[plain], return_inverse=True, return_counts=True)
        if len(distinct) < 2 or 2 * len(distinct) > len(places):
            continue
        # Each value reaches halfway to the next, unless that is far more than the steps nearby.
        steps = np.diff(distinct)
        nearby = np.sort([np.r_[steps[0], steps[:-1]], steps, np.r_[steps[1:], steps[-1]]], axis=0)
        steps = np.minimum(steps, 2 * nearby[0])
        below, above = np.r_[steps[0], steps] / 2, np.r_[steps, steps[-1]] / 2
        if scale.knee and distinct[0] > 0:
            below[0] = min(below[0], distinct[0] / 2)
        moves = rng.uniform(-below[places], above[places])
        column[plain] += np.where(counts[places] > 1, moves, 0)
    return rows


def wild_rows(standard: Floats, fewest: int) -> NDArray[np.bool_]:
    """Rows so far out, and too few to be a group, that they would hide the other outliers."""
    is_wild = np.zeros(len(standard), bool)
    for far in (standard > _WILD_DEVIATIONS, standard < -_WILD_DEVIATIONS):
        is_wild |= far[:, far.sum(axis=0) < fewest].any(axis=1)
    return is_wild
