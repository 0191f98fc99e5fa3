"""Reading delimited text into typed columns, with a note of whatever was assumed."""

import codecs
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from limner._wording import counted
from limner.reading import _numbers
from limner.reading._cells import Cells, read_cells
from limner.reading._layout import Layout, find_layout

_SAMPLE_CHARACTERS = 1 << 20
_SIGNATURES = {b"PK\x03\x04": "an Excel or zip", b"PAR1": "a Parquet", b"\x1f\x8b": "a gzip"}


@dataclass(frozen=True)
class Sheet:
    frame: pd.DataFrame
    """Number columns as floats and the rest as text, indexed by data row from 1."""
    notes: list[str]


def read_csv(path: Path, encoding: str = "utf-8", decimal: str | None = None) -> Sheet:
    """Read a file with any usual delimiter. `decimal` overrules the guess of the decimal mark."""
    if decimal is not None and decimal not in _numbers.OTHER_MARK:
        raise ValueError(f"--decimal must be '.' or ',', not {decimal!r}")
    with tempfile.TemporaryDirectory() as folder:
        body = Path(folder) / "body.csv"
        layout = _copy_body(path, encoding, body)
        return _typed_sheet(read_cells(body, layout, _decimal_marks(layout, decimal)), layout)


def _copy_body(path: Path, encoding: str, body: Path) -> Layout:
    """Write the rows below the header as UTF-8 with plain line ends, the one form DuckDB gets."""
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        with (
            path.open(encoding=codec) as source,
            body.open("w", encoding="utf-8", newline="") as out,
        ):
            opening = source.buffer.peek(4)  # type: ignore[attr-defined]
            for signature, kind in _SIGNATURES.items():
                if opening.startswith(signature):
                    raise ValueError(f"{path} is {kind} file; save it as CSV")
            start = source.read(_SAMPLE_CHARACTERS) + source.readline()
            if "\0" in start:
                raise ValueError(
                    f"{path} is not {encoding} text; if it is UTF-16, pass --encoding utf-16-le"
                )
            layout = find_layout(start)
            out.write("\n".join(start.split("\n")[layout.first_data_line :]))
            shutil.copyfileobj(source, out)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not a known text encoding") from None
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text; name its encoding, as in --encoding cp1252 "
            "(Windows) or --encoding utf-16"
        ) from None
    return layout


def _decimal_marks(layout: Layout, given: str | None) -> list[str | None]:
    """None for a text column. For numbers, the column's own evidence decides, then the other
    columns', then a comma as the delimiter."""
    numeric = {
        name: column
        for name, column in zip(layout.names, layout.sample, strict=True)
        if _numbers.share_of_numbers(column) >= 0.5
    }
    marks = {name: given or _numbers.evident_mark(column) for name, column in numeric.items()}
    seen = set(marks.values()) - {None}
    usual = seen.pop() if len(seen) == 1 else "." if layout.delimiter == "," else None
    for name, column in numeric.items():
        ambiguous = (
            None if marks[name] or usual else next(filter(_numbers.is_ambiguous, column), None)
        )
        if ambiguous:
            raise ValueError(
                f"{ambiguous!r} in column {name!r} may have decimals or thousands; "
                "pass --decimal . or --decimal ,"
            )
    return [(marks[name] or usual or ".") if name in marks else None for name in layout.names]


def _typed_sheet(cells: list[Cells], layout: Layout) -> Sheet:
    notes = []
    if layout.lines_above:
        notes.append(f"Skipped {counted(layout.lines_above, 'line')} above the table.")
    if not layout.has_header:
        notes.append("The first row holds numbers, so it is read as data; columns are numbered.")
    columns = {}
    for name, (numbers, text) in zip(layout.names, cells, strict=True):
        strays = text.dropna()
        if numbers is None:
            columns[name] = text
        elif len(strays) > numbers.count():
            columns[name] = text.fillna(numbers.dropna().map("{:.15g}".format))
        else:
            columns[name] = numbers
            if len(strays):
                notes.append(
                    f"{name} holds numbers but for {counted(len(strays), 'cell')}, "
                    f"read as missing: the first is {strays.iloc[0][:40]!r} "
                    f"in row {strays.index[0] + 1}."
                )
    frame = pd.DataFrame(columns)
    # A delimiter at the end of every line is no column.
    if layout.names[-1] == f"column {len(columns)}" and frame.iloc[:, -1].isna().all():
        frame = frame.iloc[:, :-1]
    frame.index += 1
    return Sheet(frame.dropna(how="all"), notes)
