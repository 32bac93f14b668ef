"""How to refuse a part of a recording, and to tell the user what else there is to choose."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from rumex_perception.errors import RumexError

logger = logging.getLogger(__name__)

DETECT_HINT = "`rumex detect` finds the plants in each frame without it."
NO_STATIC_TF = (
    "It has no tf_static. Only the first file of a split bag has that, so give the bag's folder, "
    "or its first file too."
)
_MOST_LISTED = 20

Part = TypeVar("Part")
Result = TypeVar("Result")


class Unusable(RumexError):
    """A segment or a camera lacks something without which no plant can be placed."""


def keep_usable(build: Callable[[Part], Result], parts: Iterable[Part]) -> list[Result]:
    """Leaves out each unusable part with a warning. It is an error if no part is left."""
    results, refusals = [], []
    for part in parts:
        try:
            results.append(build(part))
        except Unusable as error:
            refusals.append(str(error))
    if not results:
        raise Unusable("\n".join(refusals))
    for refusal in refusals:
        logger.warning("Left out: %s", refusal)
    return results


def find_topic(source: str, content: str, wanted: str, topics: Collection[str]) -> str:
    """The topic that the user named, with or without its leading slash."""
    for name in topics:
        if name.lstrip("/") == wanted.lstrip("/"):
            return name
    raise RumexError(f"{source} has no {content} on {wanted}. Give one of:{listing(topics)}")


def listing(names: Iterable[str]) -> str:
    return "".join(f"\n  {name}" for name in sorted(names)[:_MOST_LISTED])
