"""What the subcommands share."""

import csv
import json
from pathlib import Path
from typing import Annotated, Any

import typer

File = Annotated[Path, typer.Argument(help="A CSV, TSV, Excel or Parquet file.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="Such as cp1252.")]
Decimal = Annotated[
    str | None, typer.Option(metavar="MARK", help="The decimal mark, '.' or ',', if unclear.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The Excel sheet to read.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead.")]


def names_in(option: str) -> list[str]:
    """Names between commas; one that holds a comma goes in double quotes."""
    rows = csv.reader([option], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def print_json(facts: Any) -> None:
    print(json.dumps(facts, indent=2, allow_nan=False))
