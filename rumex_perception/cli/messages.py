"""Prints messages on standard error. Rich is slow to import, so only styled ones use it."""

import logging
import sys

from rumex_perception.errors import printable


def say(text: str, style: str | None = None) -> None:
    """Prints above any progress bar, and leaves lines unbroken so that paths can be copied."""
    if style is None:
        sys.stderr.write(printable(text) + "\n")  # a progress bar redirects this stream
    else:
        from rumex_perception.console import console

        console.print(text, style=style)


class ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), "yellow" if record.levelno > logging.INFO else None)
