"""The m-projection, and `describe` against a script that takes the same steps."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from bench import data
from bench.job import Job, Run


def _limner_axes(problem: Any) -> Run:
    from limner import InformativeProjection

    return lambda: InformativeProjection("m").fit(*problem).components_.T


def _lda_axes(solver: str, problem: Any) -> Run:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    def run() -> Any:
        model = LinearDiscriminantAnalysis(solver=solver).fit(*problem)
        # "lsqr" gives no axes, only the classifier.
        return model.coef_.T[:, :2] if solver == "lsqr" else model.scalings_[:, :2]

    return run


def _information(problem: Any, axes: Any) -> float:
    import pandas as pd

    places = pd.DataFrame(problem[0] @ axes)
    within = places - places.groupby(problem[1]).transform("mean")
    return float(np.log(np.linalg.det(places.cov()) / np.linalg.det(within.cov())) / 2)


def projection(name: str, title: str, load: Callable[[], Any], target: float = 3) -> Job:
    solvers = {f"scikit-learn: {s}": partial(_lda_axes, s) for s in ("eigen", "lsqr", "svd")}
    entrants = {"limner": _limner_axes} | solvers
    return Job(f"projection-{name}", title, load, entrants, _information, "information", target)


def table(rows: int) -> tuple[Any, Any]:
    import pandas as pd

    X, labels = data.labelled_blobs(rows, 20, 5, 9)
    X[:, :5] = np.exp(X[:, :5] / 1.5)
    return pd.DataFrame(X.round(4)).add_prefix("x"), labels


def _describe(problem: Any) -> Run:
    from limner import describe

    def run() -> Any:
        found = describe(problem[0])
        found.to_dict()
        return found.labels

    return run


def _search(sample: Any, seed: int) -> tuple[Any, Any]:
    """Full and tied mixtures by BIC, whose components are joined unless a valley parts them."""
    from scipy.sparse.csgraph import connected_components
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.mixture import GaussianMixture
    from sklearn.model_selection import cross_val_predict

    fits = []
    for kind in ("full", "tied"):
        costs = []
        for size in (1, 2, 3, 4, 5, 6, 8, 10, 13, 16):
            model = GaussianMixture(size, covariance_type=kind, n_init=3, random_state=seed)
            costs.append(model.fit(sample).bic(sample))
            fits.append((costs[-1], model))
            if np.argmin(costs) < len(costs) - 2:
                break
    model = min(fits, key=lambda fit: fit[0])[1]
    labels, joined = model.predict(sample), np.eye(model.n_components)
    for a, b in combinations(np.flatnonzero(np.bincount(labels) > 10), 2):
        rows = np.isin(labels, [a, b])
        lda = LinearDiscriminantAnalysis(solver="lsqr")
        places = cross_val_predict(lda, sample[rows], labels[rows], method="decision_function")
        low, high = (places[labels[rows] == c].mean() for c in (a, b))
        counts = np.histogram(places, low + (high - low) * (np.arange(8) - 0.5) / 6)[0]
        joined[a, b] = counts[1:-1].min() > 0.75 * min(counts[0], counts[-1])
    return model, connected_components(joined, directed=False)[1]


def script(table: Any) -> Any:
    """Scale, search with four seeds, label, profile, and find trends and notable rows."""
    import pandas as pd
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
    from sklearn.metrics import adjusted_rand_score, silhouette_score

    table = table if isinstance(table, pd.DataFrame) else pd.read_csv(table)
    glance = table.sample(min(len(table), 20_000), random_state=0)
    skewed = table.columns[(glance.skew() > 1) & (glance.min() > 0)]
    scaled = table.assign(**np.log(table[skewed]))
    scaled = (scaled - scaled.mean()) / scaled.std()
    X = scaled.to_numpy()
    sample = X[np.random.default_rng(0).permutation(len(X))[:20_000]]
    runs = [_search(sample[seed * 5000 % len(sample) :][:5000], seed) for seed in range(4)]
    found = [groups[model.predict(sample[:5000])] for model, groups in runs]
    best = np.argmax([sum(adjusted_rand_score(a, b) for b in found) for a in found])
    model, groups = runs[best]
    labels = groups[model.predict(X)]
    table.groupby(labels).mean(), scaled.groupby(labels).mean()
    for members in (labels == group for group in np.unique(labels)):
        np.corrcoef(X[members].T)
    if len(np.unique(labels)) == 1:
        return labels
    scores = QuadraticDiscriminantAnalysis(reg_param=1e-6).fit(X, labels).predict_log_proba(X)
    for group, own in enumerate(pd.DataFrame(scores).items()):
        odds = own[1] - np.delete(scores, group, axis=1).max(axis=1)
        own[1][labels == group].nlargest(3), odds[labels == group].nsmallest(3)
        odds.abs().nsmallest(3)
    silhouette_score(X[:2000], labels[:2000])
    return labels


def agreement(problem: Any, labels: Any) -> float:
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(problem[1], labels))


def frame(name: str, title: str, load: Callable[[], Any], target: float = 3) -> Job:
    entrants = {"limner": _describe, "pandas and scikit-learn": lambda p: partial(script, p[0])}
    return Job(f"describe-{name}", title, load, entrants, agreement, "adjusted Rand", target)


JOBS = [
    projection(
        "long",
        "generated 1M × 50, 10 groups",
        partial(data.labelled_blobs, 1_000_000, 50, 10, 3),
        5,
    ),
    projection(
        "wide", "generated 20k × 400, 100 groups", partial(data.labelled_blobs, 20_000, 400, 100, 3)
    ),
    frame("frame", "generated 1M × 20 frame", partial(table, 1_000_000), 5),
    frame("small", "generated 1,000 × 20 frame", partial(table, 1000)),
]
