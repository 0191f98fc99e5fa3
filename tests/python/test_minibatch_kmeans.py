import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import limner
from limner import MiniBatchKMeans
from models import assert_identical
from support import blobs, col, nearest, unit_rows

layouts = pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])


def running_means(X, start, batch, weights, cosine):
    scale = unit_rows if cosine else np.array
    X, means, counts = scale(X), scale(start), np.zeros(len(start))
    for first in range(0, len(X), batch):
        rows = slice(first, first + batch)
        for row, weight, label in zip(
            X[rows], weights[rows], nearest(X[rows], scale(means)), strict=True
        ):
            counts[label] += weight
            means[label] += weight and weight * (row - means[label]) / counts[label]
    return scale(means)


@layouts
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("batch", [1, 7, 100])
def test_partial_fit_keeps_running_means(layout, metric, batch):
    X = blobs(300, 9, apart=1)
    weights = np.random.default_rng(0).choice([0, 0.5, 1, 3], 300) if batch > 1 else np.ones(300)
    model = MiniBatchKMeans(5, init=X[-5:], reassignment_ratio=0, metric=metric)
    for first in range(0, len(X), batch):
        rows = slice(first, first + batch)
        model.partial_fit(layout(X[rows]), sample_weight=weights[rows])
    expected = running_means(X, X[-5:], batch, weights, metric == "cosine")
    assert_allclose(model.cluster_centers_, expected, atol=1e-12)
    assert model.n_steps_ == -(-300 // batch)


@layouts
def test_a_batch_size_of_one_is_the_online_rule(layout):
    X = blobs(500, 3, apart=1)
    model = MiniBatchKMeans(4, init=X[-4:], batch_size=1).partial_fit(layout(X))
    assert_allclose(model.cluster_centers_, running_means(X, X[-4:], 1, np.ones(500), False))


def test_partial_fit_follows_scikit_learn():
    X = blobs(6000, 5, apart=1)
    ours, theirs = (
        m.MiniBatchKMeans(6, init=X[:6], reassignment_ratio=0) for m in (limner, sklearn.cluster)
    )
    for batch in np.split(X, 3):
        assert_array_equal(ours.partial_fit(batch).labels_, theirs.partial_fit(batch).labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)


@layouts
@pytest.mark.parametrize("k", range(2, 13))
@pytest.mark.filterwarnings("ignore:.*did not converge")
def test_no_cluster_is_left_empty(layout, k):
    X = layout(col(*range(12)) ** 2)
    for seed in range(10):
        model = MiniBatchKMeans(k, random_state=seed).fit(X)
        assert len(set(model.labels_)) == k
        assert_array_equal(model.labels_, model.predict(X))


@layouts
@pytest.mark.parametrize("batch", [1, 16, 1024])
def test_a_fit_comes_close_to_lloyds(layout, batch):
    X = blobs(5000, 6, groups=8, apart=1.5)
    fits = [MiniBatchKMeans(8, batch_size=batch, random_state=s).fit(layout(X)) for s in range(7)]
    best = limner.KMeans(8, n_init=10, random_state=0).fit(X).inertia_
    assert best <= np.median([fit.inertia_ for fit in fits]) < 1.08 * best


def test_batches_are_drawn_by_weight():
    X, weights = col(0, 1, 50).repeat(1000, axis=0), np.repeat([3, 1, 0], 1000)
    model = MiniBatchKMeans(1, random_state=0).fit(X, sample_weight=weights)
    assert model.cluster_centers_[0, 0] == pytest.approx(0.25, abs=0.02)


@layouts
def test_a_wasted_centre_is_moved_unless_that_is_turned_off(layout):
    X = blobs(400, 2)
    start = np.vstack([X[:2], [[1e3, 1e3]]])
    moved = MiniBatchKMeans(3, init=start, random_state=0).partial_fit(layout(X))
    assert (moved.cluster_centers_[2] == X).all(axis=1).any()
    left = MiniBatchKMeans(3, init=start, reassignment_ratio=0).partial_fit(layout(X))
    assert_array_equal(left.cluster_centers_[2], start[2])


def test_the_stopping_rules():
    X = blobs(5000, 3)
    settings = {"n_clusters": 4, "batch_size": 500, "max_iter": 30, "random_state": 0}
    full = MiniBatchKMeans(max_no_improvement=None, **settings).fit(X)
    assert (full.n_steps_, full.n_iter_) == (300, 30)
    assert 10 < MiniBatchKMeans(**settings).fit(X).n_steps_ < 300
    assert 1 < MiniBatchKMeans(max_no_improvement=None, tol=1e-4, **settings).fit(X).n_steps_ < 300


def test_without_labels_the_inertia_is_an_estimate():
    X = blobs(5000, 3)
    model = MiniBatchKMeans(4, random_state=0).fit(X).set_params(compute_labels=False).fit(X)
    assert not hasattr(model, "labels_")
    assert model.inertia_ == pytest.approx(-model.score(X), rel=0.1)
    assert_array_equal(model.fit_predict(X), model.predict(X))


def test_a_stream_resumes_from_a_saved_model(tmp_path):
    first, second = np.split(blobs(600, 4, dtype=np.float32), 2)
    model = MiniBatchKMeans(5, random_state=0).partial_fit(first)
    limner.save(model, tmp_path / "model")
    assert_identical(
        limner.load(tmp_path / "model").partial_fit(second), model.partial_fit(second), first
    )


def test_float32_centres_keep_moving_after_very_many_rows():
    model = MiniBatchKMeans(1).partial_fit(col(1, dtype=np.float32), sample_weight=1e9)
    for _ in range(300):
        model.partial_fit(col(2, dtype=np.float32), sample_weight=10)
    assert model.cluster_centers_[0, 0] == pytest.approx(1 + 3e-6, abs=2e-7)


def test_a_stream_carries_on_from_assigned_centres():
    model = MiniBatchKMeans(1).partial_fit(col(0, 0, 0))
    model.cluster_centers_ = col(4)
    assert model.partial_fit(col(8)).cluster_centers_[0, 0] == 5
    with pytest.raises(ValueError, match="model so far has 1"):
        model.set_params(n_clusters=2).partial_fit(col(8))
