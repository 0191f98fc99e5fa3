from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import dask
import dask.array
import numpy as np
import pandas as pd

from limner import _core
from limner._tables import as_weights, check_two_dimensions, is_dask


def _on_shard(
    function: Callable[..., Any], number: int, shared: Any, part: Any, weights: Any, *own: Any
) -> Any:
    """The result in an array of one object. Dask shares out the cores, so the core keeps to one."""
    weights, box = as_weights(weights, len(part)), np.full(1, None)
    if not len(part) or (weights is not None and not weights.any()):
        return box
    _core.stay_on_this_thread()
    try:
        box[0] = function(part, weights, *shared, *own)
    except ValueError as error:
        raise ValueError(f"in partition {number}: {error}") from None
    finally:
        _core.stay_on_this_thread(False)
    return box


def _take(part: Any, weights: Any, rows: Any) -> tuple[Any, Any]:
    return taken(part, rows), None if weights is None else weights[rows]


def taken(part: Any, rows: Any) -> Any:
    return part.iloc[rows] if isinstance(part, pd.DataFrame) else part[rows]


def joined(parts: Sequence[Any]) -> Any:
    return pd.concat(parts) if isinstance(parts[0], pd.DataFrame) else np.concatenate(parts)


def with_whole_rows(X: Any) -> Any:
    if not isinstance(X, dask.array.Array):
        return X
    check_two_dimensions(X.shape, "X")
    return X.rechunk({1: -1})


class Shards:
    """A table's partitions. Each pass computes them anew, unless the table was persisted."""

    def __init__(self, X: Any, sample_weight: Any = None) -> None:
        self._X = with_whole_rows(X)
        self.parts = list(np.ravel(np.array(self._X.to_delayed(), object)))
        self._weights = self.alongside(sample_weight, "sample_weight")

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        sizes = (
            getattr(self._X, "chunks", [[np.nan]])[0]
            if isinstance(self._X, dask.array.Array)
            else [np.nan]
        )
        return (
            tuple(sizes)
            if not np.isnan(sizes).any()
            else dask.compute(*map(dask.delayed(len), self.parts))
        )

    def alongside(self, values: Any, name: str) -> list[Any]:
        """A value for each row, cut as the table is."""
        if values is None or (not is_dask(values) and np.ndim(values) == 0):
            return [values] * len(self.parts)
        if is_dask(values):
            is_array = isinstance(values, dask.array.Array)
            values = (
                values.compute_chunk_sizes() if is_array and np.isnan(values.shape[0]) else values
            )
            values = values if is_array else values.to_dask_array(lengths=True)
        if np.shape(values) != (sum(self.sizes),):
            raise ValueError(
                f"{name} has shape {np.shape(values)}, but X has {sum(self.sizes)} rows"
            )
        ends = np.cumsum(self.sizes).tolist()
        values = values if is_dask(values) else np.asarray(values)
        cuts = [values[end - size : end] for end, size in zip(ends, self.sizes, strict=True)]
        return cuts if is_dask(values) else [dask.delayed(cut, traverse=False) for cut in cuts]

    def map(
        self, function: Callable[..., Any], *shared: Any, each: Sequence[Any] | None = None
    ) -> list[Any]:
        """`function(part, weights, *shared)`, or with its own of `each` too, for each partition
        that has weight."""
        # Dask fuses an array's chains of tasks, so a partition is gone before the next is made.
        tasks = [
            dask.delayed(partial(_on_shard, function, number, shared), traverse=False)(
                part, self._weights[number], *([] if each is None else [each[number]])
            )
            for number, part in enumerate(self.parts)
        ]
        boxes = dask.array.concatenate([dask.array.from_delayed(t, (1,), object) for t in tasks])
        found = [result for result in boxes.compute() if result is not None]
        if not found:
            raise ValueError("X is empty, or sample_weight is all zero")
        return found

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Any, Any]:
        """Random rows in order, and their weights."""
        starts = np.cumsum([0, *self.sizes])
        rows = np.sort(rng.choice(starts[-1], min(count, starts[-1]), replace=False))
        own = np.split(rows, rows.searchsorted(starts[1:-1]))
        parts, weights = zip(
            *self.map(_take, each=[r - start for r, start in zip(own, starts, strict=False)]),
            strict=True,
        )
        return joined(parts), None if weights[0] is None else np.concatenate(weights)
