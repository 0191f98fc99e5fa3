"""DuckDB, which parses and writes the files."""

from pathlib import Path

import duckdb

from limner import _core


def open_database(spill_folder: Path) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={"temp_directory": str(spill_folder), "threads": _core.thread_count()}
    )
    database.execute("set enable_progress_bar = false")
    return database
