from enum import Enum, auto
from typing import NamedTuple


class Verdict(Enum):
    OK = auto()
    WARN = auto()  # it works, but less well than it could
    FAIL = auto()
    SKIP = auto()


class Finding(NamedTuple):
    verdict: Verdict
    text: str
