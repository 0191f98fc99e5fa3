from pathlib import Path
from typing import Annotated

import typer

from limner.cli._options import Decimal, Encoding, File, Sheet


def score(
    model: Annotated[Path, typer.Argument(help="A saved model.")],
    file: File,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT.csv", help="Write here instead.")
    ] = None,
    encoding: Encoding = "utf-8",
    decimal: Decimal = None,
    sheet: Sheet = None,
) -> None:
    """Score a file's rows with a saved model, a chunk at a time, and print them as CSV."""
    import shutil
    import sys
    import tempfile
    from contextlib import ExitStack

    from limner._wording import printable
    from limner._writing import check_outputs, replacing, write_csv
    from limner.cli._scored_file import scored_chunks

    check_outputs([model, file], [output] if output else [])
    with ExitStack() as stack:
        piece = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "piece.csv"
        out = sys.stdout.buffer
        if output:
            out = stack.enter_context(stack.enter_context(replacing(output)).open("wb"))
        chunks = scored_chunks(model, file, encoding=encoding, decimal=decimal, sheet=sheet)
        for number, table in enumerate(chunks):
            write_csv(table, piece, header=number == 0)
            with piece.open("rb") as lines:
                if out.isatty():
                    print(*(printable(line.decode().rstrip("\n")) for line in lines), sep="\n")
                else:
                    shutil.copyfileobj(lines, out)
