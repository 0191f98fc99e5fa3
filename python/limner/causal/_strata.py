"""The back-door formula over strata of categories."""

from typing import Any, NamedTuple

import numpy as np

from limner._wording import counted, listed
from limner.causal._columns import Column, Floats, cells_of, spelt

_VALUES_AT_A_TIME = 2_000_000


class Arms(NamedTuple):
    """The treatments' combinations of states, or the outcomes'."""

    columns: list[Column]
    codes: Any
    size: int

    @classmethod
    def of(cls, columns: list[Column]) -> "Arms":
        sizes = [len(column.states or ()) for column in columns]
        if np.prod(sizes, dtype=float) > 1000:
            names = listed([column.name for column in columns])
            raise ValueError(
                f"{names} has {np.prod(sizes, dtype=float):,.0f} states; the limit is 1,000"
            )
        if len(columns) == 1:
            return cls(columns, columns[0].values, sizes[0])
        return cls(columns, *cells_of(columns, len(columns[0].values)))

    def spelt(self, arm: int) -> str:
        codes = np.unravel_index(arm, [len(column.states or ()) for column in self.columns])
        return spelt(zip(self.columns, codes, strict=True))


class Estimate(NamedTuple):
    values: Floats
    """By arm, and by the outcome's state or mean."""
    draws: Floats
    """The same for each resample."""


class Strata:
    """The rows, and the outcome's mean and variance, in each stratum and arm."""

    def __init__(
        self, arms: Arms, covariates: list[Column], outcome: Arms | Floats, counts: Any
    ) -> None:
        self._arms, self._covariates = arms, covariates
        self._strata, size = cells_of(covariates, len(arms.codes))
        shape = (size, arms.size, outcome.size if isinstance(outcome, Arms) else 1)
        if np.prod(shape, dtype=float) > 2e8:
            raise ValueError(
                f"{listed([c.name for c in covariates])} make too many strata: {size:,}"
            )
        cells = self._strata * np.int32(arms.size)
        cells += arms.codes
        if isinstance(outcome, Arms):
            cells *= outcome.size
            cells += outcome.codes
            sums = np.bincount(cells, counts, np.prod(shape)).reshape(shape).astype(float)
            self.counts, self.squares, self._origin = sums.sum(axis=2, keepdims=True), sums, 0.0
        else:
            self._origin, cells = float(outcome[0]), cells.astype(np.intp)
            shifted = outcome - self._origin
            weighted = shifted if counts is None else shifted * counts
            self.counts, sums, self.squares = (
                np.bincount(cells, own, np.prod(shape)).reshape(shape).astype(float)
                for own in (counts, weighted, weighted * shifted)
            )
        self.sums, self.is_kept = sums, self.counts.any(axis=(1, 2))

    def lacking(self) -> tuple[str, float] | None:
        """The strata that never saw some treatment, and their share of the rows."""
        empty = np.argwhere((self.counts[..., 0] == 0) & self.is_kept[:, None])
        if not len(empty):
            return None
        named = [
            f"{self._spelt(stratum) or 'the table'} never has {self._arms.spelt(arm)}"
            for stratum, arm in empty[:6]
        ]
        more = f"; and {counted(len(empty) - 6, 'more such case')}" if len(empty) > 6 else ""
        return "; ".join(named) + more, self.counts[
            np.unique(empty[:, 0])
        ].sum() / self.counts.sum()

    def _spelt(self, stratum: int) -> str:
        row = np.argmax(self._strata == stratum)
        return spelt((column, column.values[row]) for column in self._covariates)

    def keep_overlap(self) -> None:
        self.is_kept = self.counts.all(axis=(1, 2))

    def seen(self) -> Floats:
        counts = self.counts.sum(axis=0)
        seen: Floats = self._origin + self.sums.sum(axis=0) / np.where(counts > 0, counts, np.nan)
        return seen

    def standardised(self, resamples: int, rng: np.random.Generator) -> Estimate:
        """A resample draws the strata's shares, and each cell's mean about its own."""
        counts, sums, squares = (
            own[self.is_kept] for own in (self.counts, self.sums, self.squares)
        )
        means, sizes = sums / counts, counts.sum(axis=(1, 2))
        shares, scatter = sizes / sizes.sum(), (squares - sums * means).clip(0)
        # A small cell borrows the whole's variance, as if from one more row.
        whole = (
            squares.sum(axis=(0, 1)) / sizes.sum() - (sums.sum(axis=(0, 1)) / sizes.sum()) ** 2
        ).clip(0)
        freedom = (counts - 1).clip(0).sum()
        pooled = (scatter.sum(axis=(0, 1)) + whole) / (freedom + 1)
        errors = np.sqrt(np.tensordot(shares**2, (scatter + pooled) / counts.clip(1) / counts, 1))
        draws = [np.empty((0, *means.shape[1:]))]
        for step in np.array_split(
            np.arange(resamples), 1 + resamples * len(sizes) // _VALUES_AT_A_TIME
        ):
            drawn = rng.gamma(sizes, size=(len(step), len(sizes)))
            draws.append(np.tensordot(drawn / drawn.sum(axis=1, keepdims=True), means, 1))
        noisy = np.concatenate(draws) + errors * rng.standard_normal((resamples, *errors.shape))
        return Estimate(self._origin + np.tensordot(shares, means, 1), self._origin + noisy)
