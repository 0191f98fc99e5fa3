"""Features for regressing on covariates: as flexible as the rows allow."""

from itertools import combinations

import numpy as np

from limner._wording import listed
from limner.causal._columns import Column, Floats

_ROWS_PER_FEATURE = 20
_MOST_FEATURES = 60
_MOST_LINEAR_FEATURES = 500
_GLANCE = 20_000


class Design:
    """Lines and indicators; then, while `rows` can bear them, squares, products and bends."""

    def __init__(self, covariates: list[Column], rows: float) -> None:
        self._terms: list[tuple[Column, float, float]] = []
        numbers, glances = [], []
        for column in covariates:
            if column.states is not None:
                self._terms += [(column, code, 0) for code in range(1, len(column.states))]
                continue
            glance = column.values[:: 1 + len(column.values) // _GLANCE]
            centre, spread = glance.mean(), glance.std() or np.ptp(column.values) or 1.0
            numbers.append(len(self._terms))
            glances.append((glance - centre) / spread)
            self._terms.append((column, centre, spread))
        if len(self._terms) > _MOST_LINEAR_FEATURES:
            names = listed([column.name for column in covariates])
            raise ValueError(
                f"{names} have over {_MOST_LINEAR_FEATURES} categories and numbers in all"
            )
        room = min(rows / _ROWS_PER_FEATURE, _MOST_FEATURES) - len(self._terms)
        self._products: list[tuple[int, int]] = []
        self._bends: list[tuple[int, float]] = []
        squares = [(term, term) for term in numbers]
        pairs = [
            (a, b)
            for a, b in combinations(range(len(self._terms)), 2)
            if self._terms[a][0] is not self._terms[b][0]
        ]
        for products in (squares, pairs):
            if len(products) <= room:
                self._products += products
                room -= len(products)
        knots = int(np.clip(room // max(len(numbers), 1), 0, 4))
        for term, glance in zip(numbers, glances, strict=True):
            self._bends += [
                (term, knot)
                for knot in np.quantile(glance, (np.arange(knots) + 0.5) / max(knots, 1))
            ]
        self.size = 1 + len(self._terms) + len(self._products) + len(self._bends)

    def features(self, rows: slice | np.ndarray, count: int) -> Floats:
        """A row for each feature, the last of which is 1."""
        out = np.empty((self.size, count))
        lines = iter(out)
        for column, centre, spread in self._terms:
            values = column.values[rows]
            next(lines)[:] = (values - centre) * (1 / spread) if spread else values == centre
        for a, b in self._products:
            np.multiply(out[a], out[b], out=next(lines))
        for term, knot in self._bends:
            np.maximum(out[term], knot, out=next(lines))
        out[-1] = 1
        return out


def least_squares(features: Floats, targets: Floats, weights: Floats) -> Floats:
    """The coefficients, a row for each target."""
    weighted = features * weights
    solution = np.linalg.lstsq(weighted @ features.T, weighted @ targets.T, rcond=1e-11)[0]
    return np.asarray(solution.T, np.float64)
