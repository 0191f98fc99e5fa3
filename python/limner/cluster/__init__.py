"""Clustering, and judging clusters."""

from limner.cluster._choose_k import KChoice, choose_k
from limner.cluster._criteria import Criterion
from limner.cluster._kmeans import KMeans
from limner.cluster._minibatch_kmeans import MiniBatchKMeans
from limner.cluster._silhouette import silhouette_samples, silhouette_score

__all__ = [
    "Criterion",
    "KChoice",
    "KMeans",
    "MiniBatchKMeans",
    "choose_k",
    "silhouette_samples",
    "silhouette_score",
]
