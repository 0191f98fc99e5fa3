"""The `limner` command. Each subcommand imports what it needs, so that --help is instant."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

import limner
from limner._wording import printable
from limner.cli._describe import describe
from limner.cli._effect import effect
from limner.cli._score import score

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(describe)
app.command()(score)
app.command()(effect)


def _show_version(wanted: bool) -> None:
    if wanted:
        limner.show_config()
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and set-up.")
    ] = False,
) -> None:
    """Summarise a table: which groups it holds, and what sets them apart."""


def _complain(kind: str, message: object) -> None:
    print(f"limner: {kind}: {printable(str(message))}", file=sys.stderr)


def main() -> None:
    # Collecting the libraries' objects at exit takes a tenth of a second.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
    try:
        app(prog_name="limner")
    except OSError as error:
        _complain("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(1)
    except (ValueError, MemoryError) as error:
        _complain("error", error)
        sys.exit(1)
