"""rclpy from init to shutdown, with this package's log sent to ROS's."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import rclpy
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

AnyNode = TypeVar("AnyNode", bound=Node)


class Session:
    def __init__(self, interrupted: Callable[[], bool]) -> None:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        self._interrupted = interrupted
        self._executor = SingleThreadedExecutor()
        self._nodes: list[Node] = []
        self._log = logging.getLogger("rumex_perception")

    def add(self, node: AnyNode) -> AnyNode:
        if not self._nodes:
            self._log.handlers, self._log.propagate = [_ToRos(node.get_logger())], False
            self._log.setLevel(logging.INFO)
        self._nodes.append(node)
        self._executor.add_node(node)
        return node

    def spin(self, timeout: float) -> None:
        """Run one callback. A signal is only noticed between calls."""
        if self._interrupted():
            raise KeyboardInterrupt
        try:
            handler, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=timeout)
        except TimeoutException:
            return
        handler()
        # rclpy raises for a client's mistake too, such as a transition that the state forbids.
        if (error := handler.exception()) is not None:
            self._log.error("A callback failed:", exc_info=error)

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
