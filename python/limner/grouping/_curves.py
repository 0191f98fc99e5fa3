"""Columns that are a smooth function of others, such as a square or a product.

The rows then lie on a thin curve or sheet. Seen along a straight axis, its bends pile rows up, and
the stretch between two bends passes for a valley.
"""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from limner.grouping._grouping import Grouping
from limner.grouping._mixtures import parts_of
from limner.grouping._scales import Floats, Scale

_THIN = 0.1
"""The most of a column's variance within groups that the others may leave unexplained."""
_MOST_PREDICTORS = 3
_ROWS_FOR_A_TERM = 5


def derived_columns(grouping: Grouping, rows: Floats) -> list[int]:
    """Those that one bent surface over other columns explains as well as the whole mixture does."""
    labels = np.append(grouping.group_of, -1)[grouping.mixture.predict(rows)]
    rows, labels = rows[labels >= 0], labels[labels >= 0]
    if not len(rows):
        return []
    filled = grouping.mixture.impute(rows)
    members = [labels == label for label in np.unique(labels)]
    within = np.sum([filled[own].var(axis=0) * own.mean() for own in members], axis=0)
    weights, _, covariances = parts_of(grouping.mixture)
    weights = weights / weights.sum()
    left = list(range(rows.shape[1]))
    for column in reversed(left.copy()):
        place, precisions = left.index(column), np.linalg.inv(covariances[:, left][:, :, left])
        own = precisions[:, place, place]
        if len(left) < 2 or (unexplained := weights @ (1 / own)) > _THIN * within[column]:
            continue
        ties = weights @ (precisions[:, place] ** 2 / precisions.diagonal(0, 1, 2) / own[:, None])
        chosen = [column, *[left[p] for p in np.argsort(-ties) if p != place][:_MOST_PREDICTORS]]
        if _is_bent(rows[:, chosen], [grouping.scales[c] for c in chosen], 2 * unexplained):
            left.remove(column)
    return sorted(set(range(rows.shape[1])) - set(left))


def _is_bent(rows: Floats, scales: list[Scale], tolerance: float) -> bool:
    """Whether the first column follows the others closely, and a plane would do far worse."""
    rows = rows[~np.isnan(rows).any(axis=1)]
    if len(rows) < 8 * _ROWS_FOR_A_TERM:
        return False
    bent = _residual_variance(_bent_terms(rows[:, 1:]), rows[:, 0])
    if any(scale.knee for scale in scales):
        # Logarithms bend even a sum.
        plain, slopes = zip(*map(_unlogged, rows.T, scales), strict=True)
        terms = _bent_terms(np.column_stack(plain[1:]))
        bent = min(bent, _residual_variance(terms, plain[0], slopes[0]))
    return bent <= tolerance and 4 * bent <= _residual_variance(rows[:, 1:], rows[:, 0])


def _unlogged(column: Floats, scale: Scale) -> tuple[Floats, Floats]:
    """The values without their logarithm, and how fast they grow with the scaled ones."""
    if not scale.knee:
        return column, np.ones_like(column)
    logs = column * scale.scale + scale.shift
    return np.sinh(logs), scale.scale * np.cosh(logs)


def _bent_terms(predictors: Floats) -> Floats:
    """A cubic spline in each predictor, and their products."""
    predictors = predictors / np.maximum(abs(predictors).max(axis=0), 1e-300)
    knots = np.quantile(predictors, [0.2, 0.4, 0.6, 0.8], axis=0)
    products = [
        np.prod(factors, axis=0)
        for degree in (1, 2, 3)
        for factors in combinations_with_replacement(predictors.T, degree)
    ]
    return np.column_stack([*products, *(np.maximum(predictors - knot, 0) ** 3 for knot in knots)])


def _residual_variance(terms: Floats, target: Floats, units: Any = 1.0) -> float:
    """Of least squares, with each row's error in its own `units`."""
    if len(terms) < _ROWS_FOR_A_TERM * terms.shape[1]:
        return np.inf
    design, target = np.vstack([np.ones(len(terms)), terms.T]) / units, target / units
    design /= np.maximum(abs(design).max(axis=1, keepdims=True), 1e-300)
    residuals = target - np.linalg.lstsq(design.T, target)[0] @ design
    return float(residuals @ residuals / (len(terms) - len(design)))
