"""Messages and progress bars. Bars show only on a terminal, and vanish when the work is done."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from rumex_perception.errors import printable


class _EscapingConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


# Markup stays off so that brackets in a file's name print as they are.
console = _EscapingConsole(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


Item = TypeVar("Item")


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function to call with the amount done and the total."""
    with _bars() as bars:
        task = bars.add_task(description, total=None)
        yield lambda done, total: bars.update(task, completed=done, total=total)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    with _bars() as bars:
        yield from bars.track(items, total=total, description=description)


def _bars() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
