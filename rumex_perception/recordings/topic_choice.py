"""The topics that the user names with --topic, checked against all the bags of a command."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

from rumex_perception.errors import RumexError

logger = logging.getLogger(__name__)

_MOST_BAGS_LISTED = 3


def topic_set(topics: Iterable[str]) -> tuple[str, ...]:
    """The same value whatever the topics' order, repetition and leading slashes."""
    return tuple(sorted({"/" + topic.lstrip("/") for topic in topics}))


class _BagSearched(NamedTuple):
    bag: str
    missing: list[str]  # the named topics that it lacks
    listing: str  # its picture topics, a line each


class TopicChoice:
    """A named topic may be missing from some of the bags, but not from all."""

    def __init__(self, topics: Iterable[str]) -> None:
        self.names = topic_set(topics)
        self._searched: list[_BagSearched] = []

    def find_in(self, bag: str, topics: Iterable[str], listing: str) -> list[str]:
        """Returns those of a bag's `topics` that were named, and notes the names that it lacks."""
        found = [topic for topic in topics if topic_set([topic])[0] in self.names]
        missing = [name for name in self.names if name not in topic_set(found)]
        self._searched.append(_BagSearched(bag, missing, listing))
        return found

    def report_missing(self) -> None:
        """Call this once every bag has been searched."""
        if not self._searched:
            if self.names:
                logger.warning("--topic has no effect, since no input is a bag with pictures.")
            return
        for name in self.names:
            if all(name in searched.missing for searched in self._searched):
                lines = (
                    f"{bag} has no images on {name}. Give one of:{listing}"
                    for bag, _, listing in self._searched[:_MOST_BAGS_LISTED]
                )
                raise RumexError("\n".join(lines))
        for bag, missing, listing in self._searched:
            if missing:
                left_out = "Left out: " if len(missing) == len(self.names) else ""
                names = ", ".join(missing)
                logger.warning("%s%s has no images on %s. It has:%s", left_out, bag, names, listing)
