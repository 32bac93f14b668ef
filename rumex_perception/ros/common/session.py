"""rclpy from init to shutdown, with this package's log sent to ROS's."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import rclpy
from rclpy.executors import Executor, TimeoutException
from rclpy.node import Node
from rclpy.service import Service
from rclpy.signals import SignalHandlerOptions
from rclpy.waitable import Waitable

AnyNode = TypeVar("AnyNode", bound=Node)


class Session:
    def __init__(self, interrupted: Callable[[], bool]) -> None:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        self._interrupted = interrupted
        self._executor = FrameFirstExecutor()
        self._nodes: list[Node] = []
        self._log = logging.getLogger("rumex_perception")

    def add(self, node: AnyNode) -> AnyNode:
        if not self._nodes:
            self._log.handlers, self._log.propagate = [_ToRos(node.get_logger())], False
            self._log.setLevel(logging.INFO)
        self._nodes.append(node)
        self._executor.add_node(node)
        return node

    def spin(self, timeout: float | None = None) -> None:
        """Run one callback. Without a timeout, only a node's timers let a signal be noticed."""
        if self._interrupted():
            raise KeyboardInterrupt
        self._executor.spin_once(timeout)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        for node in reversed(self._nodes):
            node.destroy_node()
        self._log.handlers = []
        rclpy.shutdown()


class _ToRos(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy binds a severity to each line of source, so these can't be one call.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


_log = logging.getLogger(__name__)
_CHORE_PERIOD = 0.1  # seconds


class FrameFirstExecutor(Executor):
    """Runs a node's default callback group on a second thread, and every other group at once.

    rclpy's MultiThreadedExecutor would hand each frame and each TF message to a pool.
    """

    def __init__(self) -> None:
        super().__init__()
        self._aside = ThreadPoolExecutor(1)
        self._skip_chores, self._chores_due = False, 0.0

    def can_execute(self, entity: Any) -> bool:
        """rclpy pays at every turn for all that it waits on. Most of that is services and handlers
        of QoS events, so between a camera's messages those are only looked at now and then."""
        if isinstance(entity, (Service, Waitable)):
            if self._skip_chores:
                return False
            self._chores_due = time.monotonic() + _CHORE_PERIOD
        return bool(super().can_execute(entity))

    def spin_once(self, timeout_sec: float | None = None) -> None:
        try:
            handler, entity, node = self.wait_for_ready_callbacks(timeout_sec=timeout_sec)
        except TimeoutException:
            self._skip_chores = False
            return
        aside = entity is not None and entity.callback_group is node.default_callback_group
        self._skip_chores = not aside and time.monotonic() < self._chores_due
        if aside:
            self._aside.submit(_run, handler)
        else:
            _run(handler)

    def shutdown(self, timeout_sec: float | None = None) -> bool:
        self._aside.shutdown()
        return super().shutdown(timeout_sec)


def _run(handler: Any) -> None:
    handler()
    # rclpy raises for a client's mistake too, such as a transition that the state doesn't allow.
    if (error := handler.exception()) is not None:
        _log.error("A callback failed:", exc_info=error)
