"""The result of a check: a grade, and a sentence for the user."""

from enum import Enum, auto
from typing import NamedTuple


class Grade(Enum):
    OK = auto()
    WARN = auto()  # it works, but less well than it could
    FAIL = auto()
    SKIP = auto()


class Finding(NamedTuple):
    grade: Grade
    text: str
