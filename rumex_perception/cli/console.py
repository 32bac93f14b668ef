import logging

from rich.console import Console

# Markup stays off so that brackets in a file's name print as they are.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


class ConsoleHandler(logging.Handler):
    """Prints above any progress bar, and leaves lines unbroken so that paths can be copied."""

    def emit(self, record: logging.LogRecord) -> None:
        console.print(
            self.format(record), style="yellow" if record.levelno > logging.INFO else None
        )
