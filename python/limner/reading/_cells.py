"""Parsing the rows of a delimited file, in one parallel pass of DuckDB's."""

from pathlib import Path
from typing import NamedTuple

import duckdb
import pandas as pd

from limner.reading import _numbers
from limner.reading._layout import Layout

_SOURCE = """read_csv(
    $path, delim = $delimiter, columns = $columns, header = false, auto_detect = false,
    quote = '"', escape = '"', null_padding = true, store_rejects = true, parallel = $parallel)"""


class Cells(NamedTuple):
    numbers: pd.Series | None
    text: pd.Series
    """Whatever is neither a gap nor among the numbers."""


def read_cells(body: Path, layout: Layout, marks: list[str | None]) -> list[Cells]:
    """`marks` has each column's decimal mark, or None to read it as text."""
    # One spare column shows rows that are too long, unless all they add is an empty cell.
    width = len(marks)
    selected = [f"nullif(trim(c{width}), '') as spill"]
    for column, mark in enumerate(marks):
        if mark is None:
            selected.append(f"{_text_sql(column)} as t{column}")
        else:
            number = f"case when isfinite(n{column}) then n{column} end as f{column}"
            text = f"case when n{column} is null or isinf(n{column}) then {_text_sql(column)} end"
            selected += [number, f"{text} as t{column}"]
    parsed = [f"{_number_sql(c, mark)} as n{c}" for c, mark in enumerate(marks) if mark is not None]
    query = f"select {', '.join(selected)} from (select {', '.join(['*', *parsed])} from {_SOURCE})"
    cells = _run(query, body, layout)
    for row, spill in cells["spill"].dropna().items():
        raise ValueError(
            f"row {row + 1} has more than the table's {width} cells (the next is {spill!r}); "
            f"put quotes around any cell that holds a {layout.delimiter!r}"
        )
    return [Cells(cells.get(f"f{column}"), cells[f"t{column}"]) for column in range(width)]


def _run(query: str, body: Path, layout: Layout) -> pd.DataFrame:
    columns = {f"c{column}": "varchar" for column in range(len(layout.names) + 1)}
    arguments = {"path": str(body), "delimiter": layout.delimiter, "columns": columns}
    with duckdb.connect(config={"temp_directory": str(body.parent)}) as database:
        database.execute("set enable_progress_bar = false")
        try:
            try:
                cells = database.execute(query, arguments | {"parallel": True}).df()
            except duckdb.Error:
                # DuckDB pads short rows in parallel only if no cell holds a line break.
                cells = database.execute(query, arguments | {"parallel": False}).df()
        except duckdb.Error as error:
            raise ValueError(f"the file is not CSV: {str(error).splitlines()[0]}") from None
        first_reject = "select line, error_type from reject_errors order by line limit 1"
        for line, cause in database.execute(first_reject).fetchall():
            raise ValueError(f"line {line + layout.first_data_line} is malformed: {cause.lower()}")
    return cells


def _text_sql(column: int) -> str:
    cell = f"trim(c{column}, '{_numbers.SPACES}')"
    gaps = ", ".join(f"'{gap}'" for gap in _numbers.GAPS)
    # IN would become a join, which loses the order of the rows.
    return f"case when not list_contains([{gaps}], lower({cell})) then {cell} end"


def _number_sql(column: int, mark: str) -> str:
    """The cell as a number, or null. Only cells that are not plain meet the patterns."""

    def literal(text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    cell = f"trim(c{column}, '{_numbers.SPACES}')"
    dropped = literal(f"{_numbers.ORNAMENTS}|[{_numbers.OTHER_MARK[mark]}]")
    bare = f"translate(regexp_replace({cell}, {dropped}, '', 'g'), '{mark}\u2212', '.-')"
    spelt = (
        f"case when regexp_full_match({cell}, {literal(_numbers.number_pattern(mark))}) "
        f"then try_cast({bare} as double) * if(contains({cell}, '('), -1, 1) end"
    )
    # A cell with a letter before any digit, as in most text columns, is spared the patterns.
    spelt = f"case when regexp_matches(c{column}, '^[^a-zA-Z]*[0-9]') then {spelt} end"
    return f"coalesce(try_cast(c{column} as double), {spelt})" if mark == "." else spelt
