"""The table that `--labels` and `limner score` write for a model of groups."""

from typing import Any

import numpy as np
import pandas as pd

from limner import _core
from limner._encoding import label_text


def labels_table(
    index: Any,
    row_names: pd.Series | None,
    labels: Any,
    confidence: Any,
    names: list[str],
    given: bool,
) -> pd.DataFrame:
    """`labels` are the model's codes."""

    def spelt(texts: list[str], codes: Any) -> pd.Categorical:
        places, distinct = pd.factorize(pd.Series(texts, dtype=object))
        return pd.Categorical.from_codes(places[codes], distinct)

    if row_names is not None and row_names.dtype.kind == "f":
        row_names = row_names.map(label_text, na_action="ignore")
    statuses = ["too little data", "outlier"]
    return pd.DataFrame(
        {
            "row": np.asarray(index),
            "name": None if row_names is None else row_names.to_numpy(),
            "group": spelt([*names, None, None], labels) if given else labels,  # type: ignore[list-item]
            "group_name": spelt([*names, *statuses], labels),
            "confidence": np.where(labels == _core.TOO_LITTLE_DATA, np.nan, confidence).round(6),
        }
    )
