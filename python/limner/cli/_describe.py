from pathlib import Path
from typing import Annotated

import typer


def describe(
    file: Annotated[Path, typer.Argument(help="A CSV or TSV file.")],
    groups: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Make this many groups.")
    ] = None,
    columns: Annotated[str, typer.Option(metavar="A,B", help="Group by these columns alone.")] = "",
    ignore: Annotated[str, typer.Option(metavar="A,B", help="Leave these columns out.")] = "",
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Seed the random starts.")] = 0,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Such as cp1252.")] = "utf-8",
    decimal: Annotated[
        str | None, typer.Option(metavar="MARK", help="The decimal mark, '.' or ',', if unclear.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead.")] = False,
) -> None:
    """Find a table's groups: their sizes, what distinguishes them, and their typical rows."""
    import dataclasses
    import json

    from rich.console import Console

    from limner.reading import read_csv
    from limner.report._groups import summarise
    from limner.report._plan import plan_table
    from limner.report._terminal import print_summary

    sheet = read_csv(file, encoding, decimal)
    plan = plan_table(sheet.frame, _names(columns), _names(ignore))
    is_long = plan.scores.size > 1_000_000 and Console(stderr=True).is_terminal
    summary = summarise(plan, groups, seed, verbose=is_long)
    summary = dataclasses.replace(summary, notes=sheet.notes + summary.notes)
    if as_json:
        print(json.dumps(dataclasses.asdict(summary), indent=2, allow_nan=False))
    else:
        print_summary(summary, file.name, Console())


def _names(option: str) -> list[str]:
    """Names between commas; one that holds a comma goes in double quotes."""
    import csv

    return [
        name.strip()
        for row in csv.reader([option], skipinitialspace=True)
        for name in row
        if name.strip()
    ]
