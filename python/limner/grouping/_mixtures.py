"""Fitting the mixtures whose components are later joined into groups."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtri, fdtri

from limner import _core
from limner.grouping._scales import Floats
from limner.grouping._valleys import Rows

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16)
"""The numbers of components to try. Too many do no harm, as they are joined again."""

_MOST_NOISE = 0.25
_LEAST_NOISE = 1e-5
_FALSE_OUTLIERS = 0.005
"""How many a Gaussian sample of any size is expected to have."""
_MOST_CLUMPS = 4
_LEAST_LOOSE_SHARE = 0.05


class Fit(NamedTuple):
    model: _core.MixtureModel
    log_likelihood: float
    isolated_rows: list[int]


def sizes_for(rows: int, fewest: int) -> list[int]:
    return [size for size in _SIZES if size == 1 or size * fewest < rows]


def fit(rows: Floats, form: _core.MixtureForm, size: int, seed: int, **settings: Any) -> Fit:
    options = _core.MixtureOptions()
    defaults = {"form": form, "n_components": size, "seed": seed, "tol": 3e-4, "max_iter": 100}
    for name, value in (defaults | settings).items():
        setattr(options, name, value)
    result = _core.fit_mixture(rows, options, None, None)
    is_void = result["collapsed"] and size > 1
    log_likelihood = -np.inf if is_void else result["log_likelihoods"][-1]
    return Fit(result["model"], log_likelihood, result["isolated_rows"].tolist())


def sweep(
    rows: Floats,
    form: _core.MixtureForm,
    sizes: Iterable[int],
    seed: int,
    penalty: float | None = None,
    **settings: Any,
) -> _core.MixtureModel:
    """The best by BIC, or another `penalty` for each parameter. It goes up in size until two in a
    row bring nothing."""
    models, costs = [], []
    if (gaps := np.isnan(rows)).any():
        # Neighbours that lack the same columns share their work.
        rows = rows[np.lexsort(gaps.T)]
    for size in sizes:
        model, log_likelihood, settings["isolated_rows"] = fit(rows, form, size, seed, **settings)
        models.append(model)
        costs.append(model.n_parameters * (penalty or np.log(len(rows))) - 2 * log_likelihood)
        if np.argmin(costs) < len(costs) - 2:
            break
    return models[np.argmin(costs)]


def gaussians(
    rows: Floats, covariance: str, sizes: list[int], seed: int, fewest: int
) -> tuple[_core.MixtureModel, bool]:
    """A mixture for the rows, with a noise component that takes only those far from the rest; and
    whether a flat density would have done as well."""
    form = _core.MixtureForm("gaussian", covariance)
    best = sweep(rows, form, sizes, seed, noise=True)
    # Noise that takes this much has met a flat cloud, not outliers.
    if is_flat := best.parameters().noise_weight > _MOST_NOISE:
        best = sweep(rows, form, sizes, seed)
    if len(sizes) == 1:
        return polished(best, rows), is_flat
    return _with_clumps(polished(best, rows, fewest), rows, fewest), is_flat


def mixture_of(
    weights: Floats, means: Floats, covariances: Floats, noise: float = 0, box: Any = None
) -> _core.MixtureModel:
    parameters = _core.MixtureParameters()
    parameters.form = _core.MixtureForm("gaussian", "full")
    parameters.weights = (weights / weights.sum() * (1 - noise)).tolist()
    parameters.means = means
    parameters.covariances = covariances.reshape(len(means), -1)
    if noise:
        parameters.noise_weight, parameters.noise_box = noise, box
    return _core.MixtureModel(parameters)


def parts_of(model: _core.MixtureModel) -> tuple[Floats, Floats, Floats]:
    parameters = model.parameters()
    size, columns = parameters.means.shape
    covariances = parameters.covariances.reshape(size, columns, columns)
    return np.array(parameters.weights), parameters.means, covariances


def is_far(rows: Floats, mean: Floats, covariance: Floats, size: float, tail: float) -> Any:
    """From a Gaussian that was estimated on `size` rows, by Hotelling's test."""
    gaussian, gaps = mixture_of(np.ones(1), mean[None], covariance), np.isnan(rows)
    drop = gaussian.score_samples(np.where(gaps, np.nan, mean)) - gaussian.score_samples(rows)
    columns = np.arange(rows.shape[1] + 1).clip(1)
    freedom = np.maximum(size - columns, 10)
    limits = columns * (1 + columns / freedom) * fdtri(columns, freedom, 1 - tail)
    return 2 * drop > limits[(~gaps).sum(axis=1)]


def polished(model: _core.MixtureModel, rows: Floats, fewest: int = 0) -> _core.MixtureModel:
    """Refitted to the rows that are no outliers, without components of under `fewest` rows."""
    labels = model.predict(rows)
    sizes = np.bincount(labels + 1, minlength=len(model.parameters().weights) + 1)[1:]
    kept = np.flatnonzero(sizes >= min(fewest, sizes.max()))
    weights, means, covariances = (part[kept] for part in parts_of(model))
    outliers = np.flatnonzero(~np.isin(labels, kept))
    # Rows that come back widen their component, which may bring back more.
    for turn in range(3):
        before = len(outliers)
        for mean, covariance, size in zip(means, covariances, sizes[kept], strict=True):
            if len(outliers):
                tail = _FALSE_OUTLIERS / len(rows)
                outliers = outliers[is_far(rows[outliers], mean, covariance, size, tail)]
        inliers = np.delete(rows, outliers, axis=0)
        is_settled = turn > 0 and len(outliers) == before
        if is_settled or np.isnan(inliers).all(axis=0).any() or len(inliers) <= len(kept):
            break
        start = mixture_of(weights, means, covariances).parameters()
        weights, means, covariances = parts_of(
            fit(inliers, start.form, len(kept), 0, start=start, max_iter=1, reg_covar=1e-9).model
        )
    # A component with few rows borrows the others' shape.
    columns = rows.shape[1]
    pooled = np.tensordot(weights, covariances, 1) / weights.sum()
    pull = (columns / (columns + weights * len(inliers))) ** (1 if len(weights) > 1 else np.inf)
    covariances = covariances + pull[:, None, None] * (pooled - covariances)
    covariances += np.diag(
        pooled.diagonal() * (1e-6 + (columns / max(len(inliers), 1)) ** 2) + 1e-12
    )
    return with_noise(weights, means, covariances, rows, len(outliers) / len(rows))


def with_noise(
    weights: Floats, means: Floats, covariances: Floats, rows: Floats, share: float
) -> _core.MixtureModel:
    box = _box(rows, means, np.sqrt(covariances.diagonal(axis1=1, axis2=2)))
    return mixture_of(weights, means, covariances, np.clip(share, _LEAST_NOISE, 0.5), box)


def _with_clumps(model: _core.MixtureModel, rows: Floats, fewest: int) -> _core.MixtureModel:
    """A small group far from the rest passes for noise. Give each such clump a component."""
    for _ in range(_MOST_CLUMPS):
        strays: Rows = np.flatnonzero(model.predict(rows) < 0)
        if len(strays) < fewest:
            break
        weights, means, covariances = parts_of(model)
        pooled = np.tensordot(weights, covariances, 1) / weights.sum()
        filled = model.impute(rows[strays])
        if (clump := _loose_clump(filled, np.delete(rows, strays, axis=0), fewest)) is not None:
            shape = np.cov(filled[clump].T) + pooled
        else:
            clump, shape = _tight_clump(filled, pooled), pooled
        if clump.sum() < fewest:
            break
        model = with_noise(
            np.r_[weights, clump.sum() / len(rows)],
            np.vstack([means, filled[clump].mean(axis=0)]),
            np.concatenate([covariances, shape[None]]),
            rows,
            (~clump).sum() / len(rows),
        )
    return model


def _tight_clump(strays: Floats, pooled: Floats) -> Any:
    """Marks the most strays that lie within a usual group's reach of one of them."""
    white = np.linalg.solve(np.linalg.cholesky(pooled), strays.T).T.copy()
    distances = _core.pairwise_distances(white, white, _core.Distance("euclidean"))
    near = distances < np.sqrt(2 * chdtri(strays.shape[1], 0.01))
    return near[near.sum(axis=1).argmax()]


def _loose_clump(strays: Floats, others: Floats, fewest: int) -> Any:
    """Marks strays that are too many to be outliers and keep clear of the rest, however wide."""
    least = max(fewest, _LEAST_LOOSE_SHARE * (len(strays) + len(others)), 3 * strays.shape[1])
    if len(strays) < least:
        return None
    model = sweep(strays, _core.MixtureForm("gaussian", "diag"), (1, 2, 3), 0)
    labels = model.predict(strays)
    for label, size in enumerate(np.bincount(labels)):
        if size >= least:
            own = strays[labels == label]
            shape = np.diag(own.var(axis=0) + 1e-12)
            if is_far(others, own.mean(axis=0), shape, size, 1e-4).all():
                return labels == label
    return None


def round_mixture(
    centres: Floats, variance: float, rows: Floats, noise: float | None
) -> _core.MixtureModel:
    """The mixture that gives each row its nearest centre."""
    parameters = _core.MixtureParameters()
    parameters.form = _core.MixtureForm("gaussian", "spherical")
    parameters.means, parameters.covariances = centres, np.full(centres.shape, variance)
    if noise is not None:
        parameters.noise_weight = float(np.clip(noise, _LEAST_NOISE, 0.5))
        parameters.noise_box = _box(rows, centres, np.sqrt(variance))
    parameters.weights = [(1 - parameters.noise_weight) / len(centres)] * len(centres)
    return _core.MixtureModel(parameters)


def _box(rows: Floats, means: Floats, deviations: Any) -> Floats:
    corners = np.vstack([rows, means - 2 * deviations, means + 2 * deviations])
    return np.array([np.nanmin(corners, axis=0), np.nanmax(corners, axis=0)])
