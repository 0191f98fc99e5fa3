"""Whole matrices of distances."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench import data
from bench.job import Job, Run


def _matrix(module: str, metric: str, X: Any) -> Run:
    return partial(import_module(module).pairwise_distances, X, metric=metric)


def pairwise(metric: str, name: str, title: str, load: Callable[[], Any]) -> Job:
    modules = {"limner": "limner", "scikit-learn": "sklearn.metrics"}
    entrants = {label: partial(_matrix, module, metric) for label, module in modules.items()}
    return Job(
        f"{metric}-{name}", title, load, entrants, lambda _, d: d.mean(dtype=np.float64), "mean"
    )


JOBS = [
    pairwise(
        "euclidean", "embeddings", "10k × 64", partial(data.double_sample, data.embeddings, 10_000)
    )
]
