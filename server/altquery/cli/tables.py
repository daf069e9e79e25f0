"""Tables for the terminal. What is in a cell stays text: no markup, no control characters."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def show(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints nothing when there are no rows."""
    table = Table(title_justify="left", box=box.SIMPLE_HEAD)
    table.title = Text(_cell(title).plain, "bold")
    for heading in headings:
        table.add_column(_cell(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    if table.row_count:
        table.min_width = len(title)
        Console(highlight=False).print(table)


def _cell(value: object) -> Text:
    if isinstance(value, float):
        return Text(f"{value:.3f}", justify="right")
    if isinstance(value, int):
        return Text(f"{value:,}", justify="right")
    return Text("".join(character if character.isprintable() else " " for character in str(value)))
