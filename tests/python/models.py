"""Every model, as test_promises.py sees it. A new model joins by adding itself to MODELS."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import limner

SCORING_METHODS = ("predict", "predict_proba", "score_samples", "transform")


@dataclass(frozen=True)
class Model:
    name: str
    make: Callable
    """Gives a seeded estimator of about four groups."""
    endless: Callable
    """Gives an estimator that takes many seconds on `endless_rows` of noise."""
    from_start: Callable | None = None
    """Given rows, gives an estimator whose fit starts from them and draws nothing at random."""
    hasty: Callable | None = None
    """Gives an estimator that stops before it converges."""
    ignores_offset: bool = True
    endless_rows: int = 100_000
    allows_gaps: bool = False
    reads_labels: bool = False
    """It takes text and other categories as well as numbers."""
    keeps_rows: bool = False
    """The docs say that it holds a copy of the table."""
    rtol: float = 1e-12
    """How far a row's score may depend on its batch."""
    rows: int = 40_000
    """Enough for several threads to share the work."""

    def __str__(self):
        return self.name


def kmeans(**settings):
    return {
        "make": lambda: limner.KMeans(4, random_state=0, **settings),
        "endless": lambda: limner.KMeans(200, n_init=10_000, tol=0, **settings),
        "from_start": lambda start: limner.KMeans(len(start), init=start, **settings),
        "hasty": lambda: limner.KMeans(20, max_iter=1, random_state=0, **settings),
    }


def medoids(**settings):
    return {
        "make": lambda: limner.KMedoids(4, random_state=0, **settings),
        "endless": lambda: limner.KMedoids(50, n_init=10_000, **settings),
        "rows": 3000,
    }


def mixture(estimator, **settings):
    return {
        "make": lambda: estimator(4, random_state=0, tol=1e-4, **settings),
        "endless": lambda: estimator(20, n_init=10_000, **settings),
        "hasty": lambda: estimator(4, max_iter=1, random_state=0, **settings),
        "allows_gaps": estimator is not limner.BernoulliMixture,
    }


def gaussians_from(start):
    k, columns = start.shape
    precisions = [np.eye(columns)] * k
    return limner.GaussianMixture(
        k, weights_init=[1 / k] * k, means_init=start, precisions_init=precisions, tol=1e-3
    )


def tree(estimator, **settings):
    return {
        "make": lambda: estimator(4, **settings),
        "endless": lambda: estimator(**settings),
        "keeps_rows": True,
        "rows": 2500,
    }


MODELS = [
    Model("KMeans", **kmeans()),
    Model("KMeans-cosine", **kmeans(metric="cosine"), ignores_offset=False),
    Model(
        "MiniBatchKMeans",
        make=lambda: limner.MiniBatchKMeans(
            4, batch_size=8192, max_no_improvement=3, random_state=0
        ),
        endless=lambda: limner.MiniBatchKMeans(50, max_iter=10**6, max_no_improvement=None),
        hasty=lambda: limner.MiniBatchKMeans(20, max_iter=1, random_state=0),
    ),
    Model("KMedoids", **medoids(), hasty=lambda: limner.KMedoids(40, max_iter=1, random_state=0)),
    Model(
        "KMedoids-pam",
        **medoids(method="pam", metric="manhattan"),
        from_start=lambda start: limner.KMedoids(len(start), method="pam"),
    ),
    Model("KMedoids-sampled", **medoids(method="sampled", sample_size=300)),
    Model("Ward", **tree(limner.AgglomerativeClustering)),
    Model("centroid", **tree(limner.AgglomerativeClustering, linkage="centroid")),
    Model("single", **tree(limner.AgglomerativeClustering, linkage="single")),
    Model(
        "average",
        **tree(limner.AgglomerativeClustering, linkage="average") | {"endless_rows": 25_000},
    ),
    Model("DIANA", **tree(limner.DivisiveClustering)),
    Model("GaussianMixture", **mixture(limner.GaussianMixture), from_start=gaussians_from),
    Model(
        "GaussianMixture-noise",
        **mixture(limner.GaussianMixture, covariance_type="diag", noise=True),
    ),
    Model("IndependenceMixture", **mixture(limner.IndependenceMixture), reads_labels=True),
    Model("BernoulliMixture", **mixture(limner.BernoulliMixture), ignores_offset=False),
    Model(
        "InformativeProjection",
        make=lambda: limner.InformativeProjection("pca"),
        endless=lambda: limner.InformativeProjection("pca"),
        from_start=lambda start: limner.InformativeProjection("pca"),
        rtol=1e-10,
    ),
    Model(
        "KernelDensity",
        make=limner.KernelDensity,
        endless=lambda: limner.KernelDensity("cv"),
        from_start=lambda start: limner.KernelDensity("scott", rtol=0),
        endless_rows=20_000,
        keeps_rows=True,
        rtol=2e-6,
        rows=3000,
    ),
]


def scores(model, X):
    """What each scoring method gives."""
    return {name: getattr(model, name)(X) for name in SCORING_METHODS if hasattr(model, name)}


def fitted_attributes(model):
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    values = {name: getattr(model, name) for name in names if hasattr(model, name)}
    return {
        name: {key: part.to_dict() for key, part in value.items()}
        if isinstance(value, dict)
        else value
        for name, value in values.items()
    }


def assert_identical(first, second, X):
    np.testing.assert_equal(fitted_attributes(first), fitted_attributes(second))
    np.testing.assert_equal(scores(first, X), scores(second, X))
