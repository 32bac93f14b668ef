"""A thread for a node's busiest topics and timers, which then never wait for its executor."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription

Chore = Callable[[], None]


class Intake(CallbackGroup):
    """Runs the callbacks of the subscriptions in this group, and some chores, one at a time.

    For every message, rclpy's executor twice gathers all that a node can wait on. It also takes one
    message a turn, so on a busy computer TF would fall ever further behind the images.
    """

    def __init__(
        self, node: Node, periods: Mapping[Chore, float], on_error: Callable[[Exception], None]
    ) -> None:
        """`periods` are real seconds, so a paused bag does not stop the chores."""
        super().__init__()
        self._node, self._periods, self._on_error = node, periods, on_error
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="Intake", daemon=True)

    def can_execute(self, entity: Any) -> bool:
        """Tells the executor to leave this group's callbacks alone."""
        return False

    def start(self) -> None:
        """From now on, only a chore may destroy a subscription of this group."""
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        due = dict.fromkeys(self._periods, time.monotonic())
        while not self._stopping:
            for subscription in self._ready(min(due.values()) - time.monotonic()):
                self._attempt(_drain, subscription)
            for chore, period in self._periods.items():
                if (now := time.monotonic()) >= due[chore]:
                    due[chore] = max(due[chore] + period, now)
                    self._attempt(chore)

    def _ready(self, seconds: float) -> list[Subscription]:
        own = [each for each in self._node.subscriptions if each.callback_group is self]
        waiting = rclpy_implementation.WaitSet(len(own), 0, 0, 0, 0, 0, self._node.context.handle)
        for subscription in own:
            waiting.add_subscription(subscription.handle)
        waiting.wait(max(int(seconds * 1e9), 0))
        return [each for index, each in enumerate(own) if waiting.is_ready("subscription", index)]

    def _attempt(self, work: Callable[..., None], *arguments: Any) -> None:
        try:
            work(*arguments)
        except Exception as error:
            self._on_error(error)


def _drain(subscription: Subscription) -> None:
    for _ in range(subscription.qos_profile.depth):
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return
        subscription.callback(taken[0])
