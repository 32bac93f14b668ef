"""Keeps frames flowing while a parameter change or a transition loads a model."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rclpy.executors import Executor, TimeoutException

_log = logging.getLogger(__name__)


class FrameFirstExecutor(Executor):
    """Runs a node's default callback group on a second thread, and every other group at once.

    rclpy's MultiThreadedExecutor would hand each frame and each TF message to a pool.
    """

    def __init__(self) -> None:
        super().__init__()
        self._aside = ThreadPoolExecutor(1)

    def spin_once(self, timeout_sec: float | None = None) -> None:
        try:
            handler, entity, node = self.wait_for_ready_callbacks(timeout_sec=timeout_sec)
        except TimeoutException:
            return
        if entity is not None and entity.callback_group is node.default_callback_group:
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
