"""Finding the table within the start of a delimited text file."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from limner.reading._numbers import GAPS, SPACES, marks_that_fit, share_of_numbers, shared_unit

_DELIMITERS = ("\t", ";", "|", ",")
_SAMPLE_ROWS = 500


class _Record(NamedTuple):
    first_line: int
    end_line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    names: list[str]
    has_header: bool
    lines_above: int
    """Lines before the table, such as a title."""
    first_data_line: int
    sample: list[list[str]]
    """The first rows' cells, by column, without their units."""
    units: list[str]


def find_layout(start: str) -> Layout:
    """`start` is whole lines from the top of the file."""
    parsed = {delimiter: _records(start, delimiter) for delimiter in _DELIMITERS}
    regularity = {delimiter: _regularity(records) for delimiter, records in parsed.items()}
    delimiter = max(
        _DELIMITERS, key=lambda mark: (round(regularity[mark], 1), _parts_the_top(parsed[mark]))
    )
    if regularity[delimiter] == 0:
        delimiter = ","
    records = parsed[delimiter]
    if not records:
        raise ValueError("the file is empty")
    width = _usual_width(records)
    usually_filled = Counter(_filled(record) for record in records).most_common(1)[0][0]
    # A title fills a cell or two, even where a spreadsheet has padded it to the full width.
    top = next(
        place
        for place, record in enumerate(records)
        if _filled(record) >= min(usually_filled, max(2, usually_filled // 2 + 1))
    )
    first, body = records[top], records[top + 1 :]
    width = max(width, len(first.cells))
    columns = [[_cell(record, column) for record in body] for column in range(width)]
    header = [_cell(first, column) for column in range(width)]
    has_header = _is_header(header, columns)
    if not has_header:
        columns = [[top, *rest] for top, rest in zip(header, columns, strict=True)]
    units = list(map(shared_unit, columns))
    return Layout(
        delimiter=delimiter,
        names=_distinct_names(header if has_header else [""] * width),
        has_header=has_header,
        lines_above=first.first_line,
        first_data_line=first.end_line if has_header else first.first_line,
        sample=[
            [cell.removesuffix(unit).rstrip(SPACES) if unit else cell for cell in column]
            for column, unit in zip(columns, units, strict=True)
        ],
        units=units,
    )


def _records(text: str, delimiter: str) -> list[_Record]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    records, line = [], 0
    try:
        for cells in islice(reader, _SAMPLE_ROWS):
            record = _Record(line, reader.line_num, [cell.strip(SPACES) for cell in cells])
            if _filled(record) and not re.fullmatch("sep=.?", delimiter.join(cells)):
                records.append(record)
            line = reader.line_num
    except csv.Error:
        pass  # An unclosed quote: the rows before it show the layout, and the reader reports it.
    return records


def _filled(record: _Record) -> int:
    return sum(map(bool, record.cells))


def _cell(record: _Record, column: int) -> str:
    return record.cells[column] if column < len(record.cells) else ""


def _usual_width(records: list[_Record]) -> int:
    widths = Counter(len(record.cells) for record in records)
    return max(widths, key=lambda width: (widths[width], width))


def _regularity(records: list[_Record]) -> float:
    """The share of records with the usual number of cells, if that is more than one."""
    if not records or (width := _usual_width(records)) == 1:
        return 0
    return sum(len(record.cells) == width for record in records) / len(records)


def _parts_the_top(records: list[_Record]) -> bool:
    """A mark that is in every row's text, but is no delimiter, is missing from the header."""
    return bool(records) and len(records[0].cells) == _usual_width(records)


def _is_header(cells: list[str], columns: list[list[str]]) -> bool:
    """A first row is data only if it has numbers, other than years, over every number column."""
    over_numbers = [
        cell
        for cell, column in zip(cells, columns, strict=True)
        if cell.lower() not in GAPS
        and any(map(marks_that_fit, column))
        and share_of_numbers(column) > 0.5
    ]
    if not all(map(marks_that_fit, over_numbers)):
        return True
    are_years = all(re.fullmatch("(18|19|20)[0-9]{2}", cell) for cell in over_numbers)
    are_positions = len(over_numbers) > 1 and over_numbers == list(
        map(str, range(len(over_numbers)))
    )
    return are_years or are_positions


def _distinct_names(cells: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, start=1):
        name = " ".join(cell.split()) or f"column {position}"
        while name in names:
            name = f"{name} (column {position})"
        names[name] = None
    return list(names)
