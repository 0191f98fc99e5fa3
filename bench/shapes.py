"""Generated tables of random shape, type, layout and pattern."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bench import data

MOST_CELLS = 30_000_000
PATTERNS = ["overlapping", "separated", "duplicated", "sorted"]
LAYOUTS: dict[str, Callable[[Any], Any]] = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "frame": pd.DataFrame,
}

Load = Callable[[int, int, int], float]
"""Of rows, columns and k. Shapes above 1 would keep a peer for more than about a second."""


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    k: int
    dtype: str
    layout: str
    pattern: str

    def __str__(self) -> str:
        size = f"{self.rows:,} × {self.columns:,}, k={self.k:,}"
        return f"{size}, {self.dtype}, {self.layout}, {self.pattern}"

    def labelled(self) -> tuple[Any, Any]:
        apart = 20 if self.pattern == "separated" else 3
        X, labels = data.labelled_blobs(
            self.rows, self.columns, self.k, apart, np.dtype(self.dtype).type
        )
        order: Any = X[:, 0].argsort() if self.pattern == "sorted" else slice(None)
        if self.pattern == "duplicated":
            order = np.random.default_rng(0).integers(self.rows // 5, size=self.rows)
        return X[order], labels[order]

    def load(self) -> Any:
        return self.labelled()[0]

    def arranged(self, problem: Any) -> Any:
        """A job's input, with its table in this layout."""
        if type(problem) is tuple:
            return self.arranged(problem[0]), *problem[1:]
        return LAYOUTS[self.layout](problem) if isinstance(problem, np.ndarray) else problem


def draw_shape(load: Load, rng: np.random.Generator) -> Shape:
    while True:
        rows, columns, k = map(int, np.exp(rng.uniform(*np.log([[100, 1, 2], [1e7, 2000, 4096]]))))
        if rows * columns <= MOST_CELLS and 20 * k <= rows and load(rows, columns, k) <= 1:
            choices = (["float32", "float64"], list(LAYOUTS), PATTERNS)
            return Shape(rows, columns, k, *(str(rng.choice(some)) for some in choices))
