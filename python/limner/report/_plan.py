"""Deciding which rows and columns define the groups, and standardising them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from limner._wording import counted, listed

_MOST_CATEGORIES = 50
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])id$|^(index|rownames?)$)|[a-z]I[dD]$")


@dataclass(frozen=True)
class Plan:
    frame: pd.DataFrame
    """The rows that can be placed."""
    scores: NDArray[np.float64]
    """Their standardised numbers, with gaps at the mean."""
    numbers: list[str]
    categories: list[str]
    row_names: str | None
    notes: list[str]


def plan_table(
    frame: pd.DataFrame, columns: Sequence[str] = (), ignore: Sequence[str] = ()
) -> Plan:
    if unknown := [name for name in (*columns, *ignore) if name not in frame.columns]:
        raise ValueError(
            f"there is no column {unknown[0]!r}; the table has {listed(list(frame), 30)}"
        )
    if frame.empty:
        raise ValueError("the table has no rows")
    notes = []
    if _ends_in_totals(frame):
        notes.append(f"Left out row {frame.index[-1]}, which holds totals.")
        frame = frame.iloc[:-1]
    frame = frame.drop(columns=list(ignore))

    numbers, categories, namers, left_out = [], [], {}, {}
    for name, values in frame.items():
        objection = _objection(name, values, chosen=name in columns)
        distinct = values.nunique() if objection else 0
        if objection and name in columns:
            raise ValueError(f"column {name!r} cannot define groups: {objection}")
        if not objection:
            if not columns or name in columns:
                numbers.append(name)
        elif 1 < distinct <= min(_MOST_CATEGORIES, 0.9 * len(frame)):
            categories.append(name)
        else:
            left_out[name] = objection
            if distinct > 0.9 * len(frame):
                namers[name] = (values.dtype.kind != "f", distinct)
    row_names = max(namers, key=namers.__getitem__, default=None)
    notes += [f"Left out {name}: {why}." for name, why in left_out.items() if name != row_names]
    if not numbers:
        raise ValueError("no column holds numbers that vary, so there is nothing to group by")

    gaps = frame[numbers].isna().sum(axis=1)
    too_empty = 2 * gaps > len(numbers)
    if too_empty.any():
        rows = frame.index[too_empty].tolist()
        notes.append(
            f"Left out {counted(len(rows), 'row')} with most numbers missing: {listed(rows)}."
        )
    if filled := int(gaps[~too_empty].sum()):
        notes.append(f"Took {counted(filled, 'missing number')} as the column's mean.")
    frame = frame[~too_empty]
    return Plan(frame, _standardised(frame[numbers]), numbers, categories, row_names, notes)


def _ends_in_totals(frame: pd.DataFrame) -> bool:
    last = frame.iloc[-1]
    if any(
        isinstance(cell, str) and re.fullmatch(r"(?i)(grand )?(totals?|sum):?", cell)
        for cell in last
    ):
        return True
    numbers = frame.select_dtypes("number")
    sums, last = numbers.iloc[:-1].sum(), numbers.iloc[-1]
    are_sums = np.isclose(last, sums, rtol=1e-4, atol=0) & (sums != 0)
    return len(frame) > 10 and bool(2 * are_sums.sum() > last.count())


def _objection(name: str, values: pd.Series, chosen: bool) -> str | None:
    """Why a column is no measurement to group by. Being `chosen` overrules the guesses."""
    present = values.dropna()
    if present.empty:
        return "it is empty"
    if (present == present.iloc[0]).all():
        return "it does not vary"
    if values.dtype.kind != "f":
        return "it holds text"
    if chosen:
        return None
    if 2 * len(present) < len(values):
        return "most of it is missing"
    if (present % 1 == 0).all():
        if "year" in name.lower() and present.between(1500, 2200).all():
            return "it holds years"
        counts_rows = (
            len(present) > 10 and present.iloc[0] in (0, 1) and (np.diff(present) == 1).all()
        )
        if counts_rows or _IDENTIFIER.search(name):
            return "it holds identifiers"
    return None


def _standardised(numbers: pd.DataFrame) -> NDArray[np.float64]:
    # Dividing by the largest value first keeps the squares in range, whatever the units.
    values = numbers.to_numpy(np.float64, copy=True)
    for column in values.T:
        gaps = np.isnan(column)
        present = column[~gaps]
        if len(present) and present.min() < present.max():
            unit = np.abs(present).max()
            present /= unit
            column[:] = (column / unit - present.mean()) / present.std(ddof=1)
            column[gaps] = 0
        else:
            column[:] = 0
    return np.ascontiguousarray(values)
