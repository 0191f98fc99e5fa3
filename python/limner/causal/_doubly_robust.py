"""The back-door formula over covariates in numbers, by augmented inverse weighting. It is right if
either the model of the outcome or that of the treatment is."""

from typing import Any

import numpy as np

from limner._wording import figure, listed, percent
from limner.causal._columns import Column, Floats
from limner.causal._design import Design, least_squares
from limner.causal._strata import Arms, Estimate

_ROWS_TO_MODEL = 20_000
"""For each arm."""
_BLOCK = 4096
_SCANT = 0.02
"""A chance of a treatment this far below its overall share is next to none."""
_MOST_SCANT_ROWS, _NOTABLE_SCANT_ROWS = 0.15, 0.01


def _chances(coefficients: Floats, features: Floats) -> Floats:
    """Against the first arm's score of 0."""
    odds = np.ones((len(coefficients) + 1, features.shape[1]))
    np.exp((coefficients @ features).clip(-200, 200), out=odds[1:])
    odds /= odds.sum(axis=0)
    return odds


def _logistic(features: Floats, taken: Floats, weights: Floats) -> Floats:
    """By Newton's method, an arm at a time, with a light ridge against perfect separation."""
    coefficients = np.zeros((len(taken) - 1, len(features)))
    coefficients[:, -1] = np.log((taken[1:] @ weights) / (taken[0] @ weights))
    ridge = np.diag([0.1] * (len(features) - 1) + [1e-9]) * min(weights.sum(), 1)

    def judged(trial: Floats) -> tuple[float, Floats]:
        chances = _chances(trial, features)
        penalty = np.sum(trial @ ridge * trial) / 2
        return float(np.log((chances * taken).sum(axis=0) + 1e-300) @ weights - penalty), chances

    height, chances = judged(coefficients)
    for _ in range(50):
        before = height
        for arm in range(len(coefficients)):
            own = chances[arm + 1]
            slope = features @ ((taken[arm + 1] - own) * weights) - ridge @ coefficients[arm]
            step = np.linalg.solve(
                (features * (own * (1 - own) * weights)) @ features.T + ridge, slope
            )
            for size in 0.5 ** np.arange(12):
                trial = coefficients.copy()
                trial[arm] += size * step
                if (found := judged(trial))[0] >= height:
                    coefficients, (height, chances) = trial, found
                    break
        if height - before < 1e-5 * weights.sum():
            break
    return coefficients


def doubly_robust(
    arms: Arms,
    covariates: list[Column],
    outcome: Arms | Floats,
    counts: Any,
    resamples: int,
    rng: np.random.Generator,
) -> tuple[Estimate, list[str]]:
    """With notes on rows that hardly ever get some treatment."""
    count, sizes = len(arms.codes), np.bincount(arms.codes, counts, arms.size)
    total, design = sizes.sum(), Design(covariates, sizes.min())
    if sizes.min() <= design.size and total > 1:
        raise ValueError(
            f"{sizes.min():g} rows with {arms.spelt(int(sizes.argmin()))} are too few to adjust"
        )

    def targets(rows: Any) -> Any:
        if isinstance(outcome, Arms):
            return (outcome.codes[rows] == np.arange(outcome.size)[:, None]).astype(float)
        return outcome[None, rows] - outcome[0]

    rows, weights = _rows_to_model(arms, counts, rng)
    features, taken = (
        design.features(rows, len(rows)),
        arms.codes[rows] == np.arange(arms.size)[:, None],
    )
    means = np.vstack(
        [least_squares(features[:, own], targets(rows[own]), weights[own]) for own in taken]
    )
    propensity = _logistic(features, taken.astype(float), weights)
    shares = (sizes / total)[:, None]
    notes = _on_overlap(
        arms, covariates, rows, _chances(propensity, features) < _SCANT * shares, weights
    )

    sums, products = np.zeros(len(means)), np.zeros((len(means),) * 2)
    floor = shares * min(_SCANT, 2 / np.sqrt(max(total, 1)))
    for first in range(0, count, _BLOCK):
        block = slice(first, first + _BLOCK)
        codes = arms.codes[block]
        features = design.features(block, len(codes))
        inverse = (codes == np.arange(arms.size)[:, None]) / np.maximum(
            _chances(propensity, features), floor
        )
        scores = (means @ features).reshape(arms.size, -1, len(codes))
        scores += inverse[:, None] * (targets(block) - scores)
        flat = scores.reshape(len(means), -1)
        weighted = flat if counts is None else flat * counts[block]
        sums += weighted.sum(axis=1)
        products += weighted @ flat.T
    values = sums / total
    # A multiplier bootstrap of the rows' scores is Gaussian, so it is drawn in one step.
    covariance = (
        (products / total - np.outer(values, values))
        / total
        / max(1 - design.size / sizes.min(), 0.1)
    )
    draws = rng.multivariate_normal(values, covariance, resamples, "ignore", method="eigh")
    origin = 0 if isinstance(outcome, Arms) else outcome[0]
    shape = (arms.size, len(means) // arms.size)
    return Estimate(
        origin + values.reshape(shape), origin + draws.reshape(resamples, *shape)
    ), notes


def _rows_to_model(arms: Arms, counts: Any, rng: np.random.Generator) -> tuple[Any, Floats]:
    """A sample of each large arm, weighted to stand for it."""
    parts, weights = [], []
    for arm in range(arms.size):
        rows = np.flatnonzero(arms.codes == arm)
        stands_for = max(len(rows) / _ROWS_TO_MODEL, 1)
        if stands_for > 1:
            rows = rows[
                ((np.arange(_ROWS_TO_MODEL) + rng.random(_ROWS_TO_MODEL)) * stands_for)
                .astype(int)
                .clip(max=len(rows) - 1)
            ]
        parts.append(rows)
        weights.append(
            np.full(len(rows), float(stands_for)) * (1 if counts is None else counts[rows])
        )
    return np.concatenate(parts), np.concatenate(weights)


def _on_overlap(
    arms: Arms, covariates: list[Column], rows: Any, is_scant: Any, weights: Floats
) -> list[str]:
    notes = []
    for arm, share in enumerate(is_scant @ weights / weights.sum()):
        if share < _NOTABLE_SCANT_ROWS:
            continue
        ranges = [
            f"{c.name} from {figure(own.min())} to {figure(own.max())}"
            for c in covariates
            if c.states is None
            for own in [c.values[rows[is_scant[arm]]]]
        ]
        fact = f"{percent(share)} of the rows, with {listed(ranges, 4)}, hardly ever have "
        fact += arms.spelt(arm)
        if share > _MOST_SCANT_ROWS:
            raise ValueError(f"the effect cannot be estimated: {fact}")
        notes.append(f"{fact}, so their outcome under it is extrapolated.")
    return notes
