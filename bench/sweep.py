"""Race on shapes drawn at random, to find where the lead is smallest.

All entrants share this process. Use taskset for fewer threads, and LIMNER_SIMD for AVX2.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd

from bench import data
from bench.job import Entrant, Job
from bench.jobs import density, hierarchy, kmeans, medoids, mixtures, silhouette

MOST_CELLS = 30_000_000
SLOWER_SETTINGS = ("scikit-learn: Elkan", "pyfuel", "SuperKMeans")
LAYOUTS: dict[str, Callable[[Any], Any]] = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "frame": pd.DataFrame,
}


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    k: int
    dtype: str
    layout: str
    pattern: str

    def __str__(self) -> str:
        size = f"{self.rows:,} × {self.columns}, k={self.k}"
        return f"{size}, {self.dtype}, {self.layout}, {self.pattern}"

    def load(self) -> Any:
        apart = 20 if self.pattern == "separated" else 3
        X = data.blobs(self.rows, self.columns, self.k, apart, np.dtype(self.dtype).type)
        if self.pattern == "duplicated":
            return X[np.random.default_rng(0).integers(self.rows // 5, size=self.rows)]
        return X[X[:, 0].argsort()] if self.pattern == "sorted" else X


@dataclass(frozen=True)
class Operation:
    job: Callable[[Shape], Job]
    load: Callable[[int, int, int], float]
    """Of rows, columns and k. Shapes above 1 would keep a peer for more than about a second."""


def _linkage(method: str, pairs: float) -> Operation:
    return Operation(
        lambda s: hierarchy.linkage(method, "", "", s.load, wide=s.columns > 50),
        lambda n, d, k: n * n * (d + 30) / pairs,
    )


def _gaussian(kind: str, cost: Callable[[int], int]) -> Operation:
    return Operation(
        lambda s: mixtures.gaussian("", "", s.load, s.k, kind, 3),
        lambda n, d, k: max(n * k * cost(d) / 1e8, 3 * k * (d if kind == "full" else 5) / n),
    )


def _density(shape: Shape) -> Job:
    queries = shape.rows // 4
    peers = density.BOTH[:1] if shape.columns == 1 else density.BOTH[1:]
    return density.density("", "", shape.load, shape.rows - queries, queries, 1e-6, 3, peers)


OPERATIONS = {
    "kmeans": Operation(
        lambda s: kmeans.lloyd("", "", s.load, s.k, 10, single=s.dtype == "float32"),
        lambda n, d, k: n * (k + 10) * (d + 20) / 3e9,
    ),
    "seeded": Operation(
        lambda s: kmeans.defaults("", "", s.load, s.k), lambda n, d, k: n * k * (d + 20) / 1e8
    ),
    "nearest": Operation(
        lambda s: kmeans.nearest("", "", s.load, s.k), lambda n, d, k: n * k * (d + 20) / 1e10
    ),
    "silhouette": Operation(
        lambda s: silhouette.silhouette("", "", s.load, s.rows),
        lambda n, d, k: n * n * (d + 400) / 4e10,
    ),
    "medoids": Operation(
        lambda s: medoids.medoids("", "", s.load, s.k, 3), lambda n, d, k: n * n * (d + 400) / 3e10
    ),
    "ward": _linkage("ward", 3e9),
    "average": _linkage("average", 2e9),
    "single": _linkage("single", 1e10),
    "em-full": _gaussian("full", lambda d: d * d // 5 + 10 * d + 60),
    "em-diagonal": _gaussian("diag", lambda d: d + 60),
    "density": Operation(_density, lambda n, d, k: n * n * (d + 60) / 1e11),
}


def draw_shape(operation: Operation, rng: np.random.Generator) -> Shape:
    while True:
        rows, columns, k = map(int, np.exp(rng.uniform(*np.log([[100, 1, 2], [1e7, 2000, 4096]]))))
        fits = rows * columns <= MOST_CELLS and 20 * k <= rows
        if fits and operation.load(rows, columns, k) <= 1:
            patterns = ["overlapping", "separated", "duplicated", "sorted"]
            choices = (["float32", "float64"], list(LAYOUTS), patterns)
            return Shape(rows, columns, k, *(str(rng.choice(some)) for some in choices))


def best_time(entrant: Entrant, problem: Any) -> tuple[float, Any]:
    run = entrant(problem)
    time.sleep(0.1)  # The last entrant's threads stop spinning.
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.05:
        start = time.perf_counter()
        output = run()
        times.append(time.perf_counter() - start)
    return min(times), output


def race(name: str, shape: Shape) -> tuple[float, str]:
    job = OPERATIONS[name].job(shape)
    problem = job.load()
    arrange = LAYOUTS[shape.layout]
    given = (arrange(problem[0]), *problem[1:]) if isinstance(problem, tuple) else arrange(problem)
    own, *others = job.entrants
    seconds, output = best_time(job.entrants[own], given)
    peers = {}
    for peer in (peer for peer in others if peer not in SLOWER_SETTINGS):
        # A peer that refuses the layout gets the plain array, and one that fails on it is out.
        for table in (given, problem):
            with suppress(Exception):
                peers[peer] = best_time(job.entrants[peer], table)
                break
    peer = min(peers, key=lambda peer: peers[peer][0])
    lead = peers[peer][0] / seconds
    qualities = [job.quality(problem, found) for found in (output, peers[peer][1])]
    return lead, (
        f"{lead:6.1f}x {name:11} {shape!s:56} {seconds * 1000:8.2f} ms  {peer}; "
        f"{job.quality_name} {qualities[0]:.5g} / {qualities[1]:.5g}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    parser.add_argument("operations", nargs="*", default=list(OPERATIONS), metavar="OPERATION")
    parser.add_argument("--shapes", type=int, default=8, help="for each operation")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := set(arguments.operations) - set(OPERATIONS):
        parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(OPERATIONS)}")
    warnings.simplefilter("ignore")
    results = []
    for name in arguments.operations:
        rng = np.random.default_rng([arguments.seed, list(OPERATIONS).index(name)])
        for _ in range(arguments.shapes):
            shape = draw_shape(OPERATIONS[name], rng)
            try:
                results.append(race(name, shape))
                print(results[-1][1], flush=True)
            except Exception as error:
                print(f" failed {name:11} {shape}: {error!r}", flush=True)
    print("\nThe smallest leads:", *(line for _, line in sorted(results)[:10]), sep="\n")
    print(f"Geometric mean of {len(results)}: {geometric_mean(lead for lead, _ in results):.1f}x")


if __name__ == "__main__":
    main()
