"""A summary in plain words. Cell text is never read as markup or as terminal control."""

import io
from collections.abc import Iterator
from typing import Any

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from limner._wording import counted, figure, percent, printable
from limner.report._sentences import Summary, cell, headline, row_title, telling_columns

_SHOWN_COLUMNS = 4
_SHOWN_GROUPS = 12


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)


def print_summary(summary: Summary, title: str, console: Console) -> None:
    for part in _parts(summary, title):
        console.print(part)


def summary_text(summary: Summary, title: str) -> str:
    text = io.StringIO()
    print_summary(
        summary, title, Console(file=text, width=100, color_system=None, force_jupyter=False)
    )
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _parts(summary: Summary, title: str) -> Iterator[RenderableType]:
    yield plain(f"{title}: {headline(summary)}", "bold")
    yield from map(plain, summary["findings"])
    groups = sorted(summary["groups"], key=lambda group: -group["size"])
    for group in groups[:_SHOWN_GROUPS]:
        yield ""
        name = group["name"]
        if summary["method"] != "given" and len(groups) > 1:
            name = f"Group {group['group']}, {name}"
        size = f"{counted(group['size'], 'row')} ({percent(group['size'] / summary['rows'])})"
        yield plain(f"{name}: {size}", "bold cyan")
        if len(groups) > 1:
            yield Padding(_traits(group), (0, 0, 0, 2), expand=False)
        yield Padding(_typical_rows(summary, group), (0, 0, 0, 2), expand=False)
    if len(groups) > _SHOWN_GROUPS:
        yield plain(f"... and {counted(len(groups) - _SHOWN_GROUPS, 'smaller group')}.")
    if summary["notes"]:
        yield ""
        yield from (plain(note, "dim") for note in summary["notes"])


def _traits(group: dict[str, Any]) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    for _ in range(3):
        table.add_column(overflow="fold")
    for number in group["numbers"]:
        table.add_row(
            plain(f"{'high' if number['deviations'] > 0 else 'low'} {number['column']}"),
            plain(figure(number["mean"])),
            plain(f"overall {figure(number['overall'])} ({number['deviations']:+.1f} sd)"),
        )
    for category in group["categories"]:
        table.add_row(
            plain(f"{category['column']} is {category['value']}"),
            plain(percent(category["share"])),
            plain(f"overall {percent(category['overall'])}"),
        )
    return table if table.row_count else plain("near the overall mean in every column")


def _typical_rows(summary: Summary, group: dict[str, Any]) -> Table:
    shown = telling_columns(summary, group, _SHOWN_COLUMNS)
    table = Table(box=None, padding=(0, 1, 0, 0), pad_edge=False, header_style="italic")
    table.add_column("typical", overflow="fold")
    for name in shown:
        table.add_column(plain(name), justify="right", overflow="fold")
    for row in group["typical"][:2]:
        table.add_row(plain(row_title(row)), *(plain(cell(row["values"][name])) for name in shown))
    return table
