"""A subscription that follows whoever publishes its topic."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

_log = logging.getLogger(__name__)


class QosMatchingSubscription:
    """Copies the publishers' message type and reliability, and nothing else of their profile.

    A reliable subscriber hears nothing from a best-effort camera, and a best-effort one loses
    large frames from a reliable camera, so no fixed choice is right.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        types: Sequence[Any],
        callback: Callable[[Any], None],
        group: CallbackGroup,
    ) -> None:
        self.topic: str = node.resolve_topic_name(name)
        self._node, self._name, self._callback, self._group = node, name, callback, group
        self._types = {f"sensor_msgs/msg/{kind.__name__}": kind for kind in types}
        self._publishers: list[bytes] = []  # oldest first
        self._subscription: Any = None
        self._following: tuple[str, ReliabilityPolicy] | None = None
        self._heard = time.monotonic()

    @property
    def silent_for(self) -> float:
        return time.monotonic() - self._heard

    @property
    def publisher_count(self) -> int:
        return len(self._publishers)

    def poll(self) -> None:
        offered = self._offered()
        if offered is None or offered == self._following:
            return
        if self._subscription is not None:
            # The next poll subscribes again, once the old subscription's type is released.
            self._unsubscribe()
            return
        kind, reliability = self._following = offered
        self._subscription = self._node.create_subscription(
            self._types[kind],
            self._name,
            self._receive,
            QoSProfile(depth=1, reliability=reliability),
            callback_group=self._group,
        )
        _log.info("Reading %s as %s, %s", self.topic, kind, reliability.name.lower())

    def rest(self) -> None:
        self._unsubscribe()
        self._heard, self._publishers = time.monotonic(), []

    def alternatives(self) -> list[str]:
        """The other topics of these types that have a publisher."""
        return sorted(
            topic
            for topic, kinds in self._node.get_topic_names_and_types()
            if topic != self.topic
            and not topic.startswith(f"{self._node.get_fully_qualified_name()}/")
            and self._types.keys() & kinds
            and self._node.count_publishers(topic)
        )

    def _offered(self) -> tuple[str, ReliabilityPolicy] | None:
        found = {
            bytes(publisher.endpoint_gid): publisher
            for publisher in self._node.get_publishers_info_by_topic(self.topic)
            if publisher.topic_type in self._types
        }
        self._publishers = [
            gid for gid in dict.fromkeys([*self._publishers, *found]) if gid in found
        ]
        if not found:
            return None
        # A driver that crashed stays listed for a while, so the newest decides the type.
        kind = found[self._publishers[-1]].topic_type
        offers = {p.qos_profile.reliability for p in found.values() if p.topic_type == kind}
        reliable = offers == {ReliabilityPolicy.RELIABLE}
        return kind, ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT

    def _receive(self, message: Any) -> None:
        self._heard = time.monotonic()
        self._callback(message)

    def _unsubscribe(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._following = None
