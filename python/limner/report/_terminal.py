"""A summary in plain words. Cell text is never read as markup or as terminal control."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from limner._wording import counted, listed, printable
from limner.report._groups import Group, Summary

_SHOWN_COLUMNS = 4
_STRENGTHS = ((0.7, "far apart"), (0.5, "clearly apart"), (0.25, "touching"), (-1.0, "overlapping"))


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)


def print_summary(summary: Summary, title: str, console: Console) -> None:
    for part in _parts(summary, title):
        console.print(part)


def _parts(summary: Summary, title: str) -> Iterator[RenderableType]:
    count = len(summary.groups)
    yield plain(f"{title}: {counted(count, 'group')} in {counted(summary.rows, 'row')}", "bold")
    yield plain(f"By k-means on standardised {listed(summary.columns)}.")
    if summary.silhouette is not None:
        strength = next(word for least, word in _STRENGTHS if summary.silhouette >= least)
        yield plain(f"The groups are {strength} (silhouette {summary.silhouette:.2f}).")
    elif count == 1:
        yield plain("The rows form one cloud. To cut it into segments anyway, pass --groups.")
    for number, group in enumerate(summary.groups, start=1):
        yield ""
        share = _percent(group.size / summary.rows)
        yield plain(f"Group {number}: {counted(group.size, 'row')} ({share})", "bold cyan")
        if count > 1:
            yield Padding(_traits(group), (0, 0, 0, 2), expand=False)
        yield Padding(_typical_rows(group, summary.columns), (0, 0, 0, 2), expand=False)
    if summary.notes:
        yield ""
        yield from (plain(note, "dim") for note in summary.notes)


def _traits(group: Group) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    for _ in range(3):
        table.add_column(overflow="fold")
    for number in group.numbers:
        table.add_row(
            plain(f"{'high' if number.deviations > 0 else 'low'} {number.column}"),
            plain(_figure(number.mean)),
            plain(f"overall {_figure(number.overall)} ({number.deviations:+.1f} sd)"),
        )
    for category in group.categories:
        table.add_row(
            plain(f"{category.column} is {category.value}"),
            plain(_percent(category.share)),
            plain(f"overall {_percent(category.overall)}"),
        )
    return table if table.row_count else plain("near the overall mean in every column")


def _typical_rows(group: Group, columns: list[str]) -> Table:
    telling = dict.fromkeys([trait.column for trait in group.numbers] + columns)
    shown = sorted(list(telling)[:_SHOWN_COLUMNS], key=columns.index)
    table = Table(box=None, padding=(0, 1, 0, 0), pad_edge=False, header_style="italic")
    table.add_column("typical", overflow="fold")
    for name in shown:
        table.add_column(plain(name), justify="right", overflow="fold")
    for row in group.typical:
        label = f"row {row.row}" + ("" if row.name is None else f": {row.name[:40]}")
        table.add_row(plain(label), *(plain(_figure(row.values[name])) for name in shown))
    return table


def _figure(value: float | None) -> str:
    if value is None:
        return "missing"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
