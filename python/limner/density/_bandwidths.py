"""Rules for the bandwidth. Each gives a Gaussian kernel's standard deviation for each column."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limner import _core

Floats = NDArray[np.float64]

RULES = ("auto", "scott", "silverman", "sheather-jones", "cv")
_MOST_BINS = 1 << 18
_MOST_ROWS_TO_VALIDATE_ON = 4000
# A comb of Gaussians at this share of its spacing is even to within 0.2%.
_WIDTH_TO_HIDE_ROUNDING = 0.6


class _Column:
    """A column's distinct values and their weights, standardised so that units do not matter."""

    def __init__(self, distinct: Floats, counts: Floats) -> None:
        self.counts, self.size = counts, float(counts.sum())
        # About the median, a wild value costs the others no digits.
        shifted = distinct - distinct[counts.cumsum().searchsorted(self.size / 2)]
        squares = (shifted - shifted @ counts / self.size) ** 2
        self.deviation = float(np.sqrt(squares @ counts / (self.size - 1)))
        self.values = shifted / self.deviation

    def quartile_range(self) -> float:
        """As R and NumPy take it, of the rows repeated by their weights."""
        ranks = (self.size - 1) * np.array([0.25, 0.75])
        ends = self.counts.cumsum()[:-1].round(6)
        below, above = (
            self.values[ends.searchsorted(np.floor(ranks) + step, "right")] for step in (0, 1)
        )
        low, high = below + (ranks % 1) * (above - below)
        return float(high - low)

    def robust_scale(self, normal_range: float) -> float:
        return min(1.0, self.quartile_range() / normal_range) or 1.0

    def rounding_step(self) -> float:
        """The usual gap between values, if many rows share theirs with others; else 0."""
        shared = self.counts[self.counts >= 2]
        if len(shared) < 2 or shared.sum() < self.size / 4:
            return 0.0
        gaps, weights = np.diff(self.values), np.minimum(self.counts[1:], self.counts[:-1])
        order = np.argsort(gaps)
        return float(gaps[order][weights[order].cumsum().searchsorted(weights.sum() / 2)])


def _tally(values: NDArray[Any], weights: Floats | None, name: str) -> tuple[Floats, Floats]:
    if weights is None:
        distinct, counts = np.unique(values, return_counts=True)
    else:
        distinct, inverse = np.unique(values[weights > 0], return_inverse=True)
        counts = np.bincount(inverse, weights[weights > 0])
    if len(distinct) < 2:
        raise ValueError(
            f"column {name} of X is constant, so no rule can give it a bandwidth; "
            "drop it, or give the bandwidth as a number"
        )
    return distinct.astype(np.float64), counts.astype(np.float64)


def _without_spikes(counts: Floats) -> Floats:
    """A value far commoner than its neighbours, often 0, would shrink the width to nothing."""
    padded = np.pad(counts, 1)
    capped: Floats = np.minimum(counts, np.maximum(10 * np.maximum(padded[:-2], padded[2:]), 2))
    return capped


def _as_counts(weights: Floats) -> Floats:
    """Weights too small to be counts, such as shares, grow to sum to Kish's effective size."""
    return weights * max(1.0, float(weights.sum() / (weights @ weights)))


def _pair_sums(
    column: _Column, widest: float, finest: float, blur: float
) -> Callable[[int, float], float]:
    """Gives the mean over pairs of a Gaussian's 4th or 6th derivative, at some width."""
    # No pair across a wide gap counts, so closing such gaps keeps far outliers from using up bins.
    places = np.append(0, np.minimum(np.diff(column.values), 10 * widest).cumsum())
    bin_width = max(finest, (places[-1] + blur) / _MOST_BINS)
    bins, fractions = np.divmod(places / bin_width, 1)
    whole = bins.astype(np.intp)
    size = 1 << int(whole[-1] + 2 + (10 * widest + blur) / bin_width).bit_length()
    masses = np.bincount(whole, column.counts * (1 - fractions), size) + np.bincount(
        whole + 1, column.counts * fractions, size
    )
    frequencies = 2 * np.pi * np.fft.rfftfreq(size, bin_width)
    power = (
        abs(np.fft.rfft(masses / column.size)) ** 2 * np.sinc(frequencies * blur / (2 * np.pi)) ** 2
    )

    def mean_derivative(order: int, width: float) -> float:
        near = slice(frequencies.searchsorted(9 / width))
        spectrum = frequencies[near] ** order * np.exp(-((frequencies[near] * width) ** 2) / 2)
        return (
            float(2 * power[near] @ spectrum / (size * bin_width)) * column.size / (column.size - 1)
        )

    return mean_derivative


def _sheather_jones(column: _Column, blur: float = 0.0) -> float:
    """The largest root of their equation, as R's `bw.SJ` sets it up. `blur` undoes rounding."""
    from scipy.optimize import brentq

    n, scale = column.size, column.robust_scale(1.349)
    # Wild values inflate the standard deviation, and must not widen the search with it.
    spread = min(1.0, 10 * scale)
    widest = 1.144 * spread * n ** (-1 / 5)
    narrowest = 1.144 * scale * n ** (-1 / 5) / 200
    roughness = _pair_sums(column, 4 * max(widest, spread * n ** (-1 / 9)), narrowest / 2, blur)
    pilot_factor = 1.357 * (
        roughness(4, 1.24 * scale * n ** (-1 / 7)) / roughness(6, 1.23 * scale * n ** (-1 / 9))
    ) ** (1 / 7)

    def excess(width: float) -> float:
        return float(
            (2 * np.sqrt(np.pi) * n * roughness(4, pilot_factor * width ** (5 / 7))) ** (-1 / 5)
            - width
        )

    high = 2 * widest
    if excess(high) >= 0:
        return float(high)
    while excess(high / 1.5) < 0:
        high /= 1.5
        if high < narrowest:
            return float(narrowest)
    return float(brentq(excess, high / 1.5, high, xtol=1e-12 * scale))


def _by_rule(rule: str, column: _Column, dimensions: int) -> float:
    """In the column's standard deviations."""
    rate = float(column.size ** (-1 / (dimensions + 4)))
    normal_factor = float((4 / (dimensions + 2)) ** (1 / (dimensions + 4)))
    if rule == "scott":
        return rate
    if rule in ("silverman", "cv"):
        return (0.9 if dimensions == 1 else normal_factor) * column.robust_scale(1.34) * rate
    # A width for one column grows to suit several as the best one for a normal table does.
    growth = float(normal_factor * rate / (4 / 3 / column.size) ** (1 / 5))
    if rule == "sheather-jones":
        return growth * _sheather_jones(column)
    step = column.rounding_step()
    return max(growth * _sheather_jones(column, step), _hiding(step))


def _hiding(step: float) -> float:
    """The least width that hides rounding, though never above half a standard deviation."""
    return min(_WIDTH_TO_HIDE_ROUNDING * step, 0.5)


def _cross_validated(
    values: NDArray[Any], weights: Floats | None, bounds: Floats, start: Floats, least: Floats
) -> Floats:
    """The multiple of `start` with the best leave-one-out likelihood, on evenly spaced rows."""
    from scipy.optimize import minimize_scalar

    rows = np.arange(len(values)) if weights is None else np.flatnonzero(weights)
    rows = rows[:: -(-len(rows) // _MOST_ROWS_TO_VALIDATE_ON)]

    def widths(log_factor: float) -> Floats:
        result: Floats = np.maximum(start * np.exp(log_factor), least)
        return result

    def loss(log_factor: float) -> float:
        model = _core.DensityModel(
            values, weights, "gaussian", widths(log_factor)[None], 1e-6, bounds
        )
        return -float(
            np.average(
                model.leave_one_out(rows), weights=None if weights is None else weights[rows]
            )
        )

    steps = np.log(2) * np.arange(-6, 4)
    best = steps[np.argmin([loss(step) for step in steps])]
    return widths(
        minimize_scalar(
            loss, bounds=(best - np.log(2), best + np.log(2)), options={"xatol": 5e-3}
        ).x
    )


def bandwidths_by_rule(
    rule: str, values: NDArray[Any], weights: Floats | None, bounds: Floats, names: Sequence[str]
) -> Floats:
    weights = None if weights is None else _as_counts(weights)
    if (total := len(values) if weights is None else weights.sum()) <= 1:
        raise ValueError(f"a bandwidth rule needs more than one row, but n_samples={total:g}")
    widths, least = [], []
    for name, own in zip(names, values.T, strict=True):
        distinct, counts = _tally(own, weights, name)
        column = _Column(distinct, _without_spikes(counts) if rule == "auto" else counts)
        widths.append(_by_rule(rule, column, len(names)) * column.deviation)
        # Rows that share a value would drive cross-validation to zero.
        least.append(_hiding(column.rounding_step()) * column.deviation if rule == "cv" else 0)
    start = np.array(widths)
    return (
        _cross_validated(values, weights, bounds, start, np.array(least)) if rule == "cv" else start
    )
