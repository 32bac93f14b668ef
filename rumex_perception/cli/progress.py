"""Progress bars. They show on a terminal only, and go when the work is done."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from rumex_perception.cli.console import console

Item = TypeVar("Item")


@contextmanager
def progress_bar(description: str, hidden: bool = False) -> Iterator[Callable[[int, int], None]]:
    """Yields a function to call with how much is done, and of how much."""
    with _bars(hidden) as bars:
        task = bars.add_task(description, total=None)
        yield lambda done, total: bars.update(task, completed=done, total=total)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    with _bars() as bars:
        yield from bars.track(items, total=total, description=description)


def _bars(hidden: bool = False) -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=hidden or not console.is_terminal,
    )
