"""The progress bar that `verbose=True` shows."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

Report = Callable[[str, int, int], None]


def progress_bar(
    verbose: Any, title: str, transient: bool = False
) -> AbstractContextManager[Report | None]:
    """Gives a function to call with the stage, steps done and steps in all; None if quiet."""
    return _bar(title, transient) if verbose else nullcontext()


@contextmanager
def _bar(title: str, transient: bool) -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=transient) as bar:
        task = bar.add_task(title, total=None)

        def report(stage: str, done: int, total: int) -> None:
            description = f"{title}: {stage}" if stage else title
            bar.update(task, description=description, completed=done, total=total or None)

        yield report
        bar.update(task, description=title, completed=1, total=1)
