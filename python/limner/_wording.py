"""Small phrases for messages and reports."""

from collections.abc import Sequence
from typing import Any


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(map(str, items[:most]))
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def stray_note(column: object, strays: Any) -> str:
    """`strays` is a Series of the cells in a column of numbers that are none, by row."""
    return (
        f"{column} holds numbers but for {counted(len(strays), 'cell')}, read as missing: "
        f"the first is {str(strays.iloc[0])[:40]!r} in row {strays.index[0]}."
    )


def figure(value: float | None) -> str:
    if value is None or value != value:
        return "missing"
    # Four digits go without a comma, as they may be a year.
    return f"{value:,.0f}" if 9999.5 <= abs(value) < 1e15 else f"{value:.4g}"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
