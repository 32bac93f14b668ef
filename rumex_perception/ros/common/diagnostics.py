"""What has gone wrong lately and how fast things run, for the log and the diagnostics topics."""

import logging
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from rumex_perception.errors import RumexError
from rumex_perception.localization.faults import Area, Fault

_log = logging.getLogger(__name__)
_RECENT = 3.0  # seconds over which rates are taken, and for which a passing fault is shown
_PERIOD = 1.0  # seconds


class Diagnostics:
    """Any thread may use it. A fault ends when it is no longer being noted."""

    def __init__(self, node: Node, camera: str = "") -> None:
        """`camera` begins the names of its statuses and its lines in the log."""
        self._label = f"{camera}: " if camera else ""
        self._node, self._lock = node, threading.Lock()
        # ROS's tools listen to the first, and Clearpath's aggregator to the one in the namespace.
        topics = {node.resolve_topic_name(name): name for name in ("/diagnostics", "diagnostics")}
        self._publishers = [node.create_publisher(DiagnosticArray, n, 10) for n in topics.values()]
        self._faults: dict[tuple[Area, str], tuple[Fault, float]] = {}
        self._next_report = time.monotonic() + _PERIOD
        self._totals: Counter[str] = Counter()
        self._samples: defaultdict[str, deque[tuple[float, float]]] = defaultdict(
            lambda: deque(maxlen=1000)
        )

    @property
    def due(self) -> bool:
        """Whether to report now: once a second, and as soon as there is a new fault."""
        return time.monotonic() >= self._next_report

    @property
    def faults(self) -> list[Fault]:
        """The current faults, the serious ones first."""
        with self._lock:
            return sorted((f for f, _ in self._faults.values()), key=lambda f: not f.serious)

    def note(self, fault: Fault) -> bool:
        """True if the fault is new, and so was logged."""
        with self._lock:
            new = (fault.area, fault.name) not in self._faults
            self._faults[fault.area, fault.name] = fault, time.monotonic()
        if new:
            self._next_report = 0.0
            _log.log(
                logging.ERROR if fault.serious else logging.WARNING, "%s%s", self._label, fault.text
            )
        return new

    def failure(self, area: Area, error: Exception) -> None:
        if isinstance(error, RumexError):
            self.note(Fault(area, "failure", str(error), serious=True))
        elif self.note(Fault(area, "unexpected failure", f"Unexpected {error!r}", serious=True)):
            _log.error("It was raised here:", exc_info=error)

    def count(self, event: str, value: float = 0.0) -> None:
        with self._lock:
            self._totals[event] += 1
            self._samples[event].append((time.monotonic(), value))

    def total(self, event: str) -> int:
        return self._totals[event]

    def rate(self, event: str) -> float:
        return round(len(self._recent(event)) / _RECENT, 1)

    def milliseconds(self, event: str, percentile: float = 50) -> str:
        seconds = self._recent(event)
        return f"{np.percentile(seconds, percentile) * 1000:.2f}" if seconds else ""

    def publish(self, values: Mapping[Area, Mapping[str, Any]]) -> None:
        """One status for each area of `values`."""
        self._next_report, faults = time.monotonic() + _PERIOD, self.faults
        self._expire()  # only now, so that each fault is shown at least once
        report = DiagnosticArray()
        report.header.stamp = self._node.get_clock().now().to_msg()
        for area, pairs in values.items():
            own = [fault for fault in faults if fault.area == area]
            levels = [DiagnosticStatus.ERROR if f.serious else DiagnosticStatus.WARN for f in own]
            status = DiagnosticStatus(
                name=f"{self._node.get_name()}: {self._label}{area}",
                hardware_id=self._node.get_fully_qualified_name(),
                level=max(levels, default=DiagnosticStatus.OK),
                message=" ".join(fault.text for fault in own) or "OK",
                values=[KeyValue(key=key, value=str(value)) for key, value in pairs.items()],
            )
            report.status.append(status)
        for publisher in self._publishers:
            publisher.publish(report)

    def _recent(self, event: str) -> list[float]:
        since = time.monotonic() - _RECENT
        with self._lock:
            return [value for when, value in self._samples[event] if when > since]

    def _expire(self) -> None:
        since = time.monotonic() - _RECENT
        with self._lock:
            ended = [key for key, (_, noted) in self._faults.items() if noted <= since]
            for key in ended:
                del self._faults[key]
        for area, name in ended:
            _log.info("%sRecovered from: %s (%s)", self._label, name, area)
