"""Each kernel as a distribution: its spread, and drawing from it."""

import numpy as np
from numpy.typing import NDArray

KERNELS = ("gaussian", "tophat", "epanechnikov", "exponential", "linear", "cosine")


def deviation(kernel: str, columns: int) -> float:
    """The standard deviation along one column, at bandwidth 1."""
    d = columns
    if kernel == "cosine":
        # In u = r^d the ball's volume is even, so the midpoint rule suits any dimension.
        radii = ((np.arange(4096) + 0.5) / 4096) ** (1 / d)
        return float(np.sqrt(np.average(radii**2, weights=np.cos(np.pi / 2 * radii)) / d))
    variances = {
        "gaussian": 1,
        "tophat": 1 / (d + 2),
        "epanechnikov": 1 / (d + 4),
        "exponential": d + 1,
        "linear": (d + 1) / (d + 2) / (d + 3),
    }
    return float(np.sqrt(variances[kernel]))


def draw(kernel: str, count: int, columns: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Points from the kernel at bandwidth 1."""
    points = rng.standard_normal((count, columns))
    if kernel != "gaussian":
        points *= (_radii(kernel, count, columns, rng) / np.linalg.norm(points, axis=1))[:, None]
    return points


def _radii(kernel: str, count: int, columns: int, rng: np.random.Generator) -> NDArray[np.float64]:
    if kernel == "exponential":
        return rng.gamma(columns, size=count)
    if kernel == "epanechnikov":
        return np.sqrt(rng.beta(columns / 2, 2, count))
    radii = rng.beta(columns, 1 if kernel == "tophat" else 2, count)
    # The cosine lies under the linear kernel times π/2; their ratio is a sinc.
    again = np.arange(count if kernel == "cosine" else 0)
    while len(again := again[rng.random(len(again)) > np.sinc((1 - radii[again]) / 2)]):
        radii[again] = rng.beta(columns, 2, len(again))
    return radii
