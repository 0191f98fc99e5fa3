from copy import copy
from typing import Any

import dask
import dask.array
import numpy as np

from limner._estimator import Estimator
from limner.distributed._shards import Shards, with_whole_rows


def _scored(part: Any, model: Estimator, name: str, blank: Any) -> Any:
    return np.asarray(getattr(model, name)(part), blank.dtype) if len(part) else blank


def lazy_scores(model: Estimator, name: str, X: Any) -> Any:
    """A Dask array with the method's result for each row. A later fit does not change it."""
    X, model = with_whole_rows(X), copy(model)
    is_array = isinstance(X, dask.array.Array)
    blank = _blank_result(model, name, X.dtype if is_array else _frame_type(X))
    shards, shared = Shards(X), dask.delayed(model, traverse=False)
    sizes = X.chunks[0] if is_array else [np.nan] * len(shards.parts)
    pieces = [
        dask.array.from_delayed(
            dask.delayed(_scored)(part, shared, name, blank), (size, *blank.shape[1:]), meta=blank
        )
        for part, size in zip(shards.parts, sizes, strict=True)
    ]
    return dask.array.concatenate(pieces, allow_unknown_chunksizes=True)


def _frame_type(X: Any) -> Any:
    return np.dtype(np.float32 if all(own == np.float32 for own in X.dtypes) else np.float64)


def _blank_result(model: Estimator, name: str, dtype: Any) -> Any:
    """No rows of the result, from a row that any model can take."""
    encoding = model._columns and model._columns.encoding
    row = np.ones((1, model.n_features_in_), np.float32 if dtype == np.float32 else np.float64)
    if encoding:
        row = np.array([[labels[0] if labels else 1.0 for labels in encoding.labels]], object)
    result = np.asarray(getattr(model, name)(row))
    return result[:0].astype(object) if result.dtype.kind == "U" else result[:0]


def _total(part: Any, weights: Any, name: str, model: Estimator) -> Any:
    return getattr(model, name)(part, sample_weight=weights)


def summed_scores(model: Estimator, name: str, X: Any, sample_weight: Any) -> Any:
    return np.sum(Shards(X, sample_weight).map(_total, name, model), axis=0).tolist()
