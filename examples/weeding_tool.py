"""A consumer of ~/plants and ~/ready: strikes each root once, as it passes under a tool.

python3 examples/weeding_tool.py --ros-args -r __ns:=/a200_0000 -r /tf:=tf -r /tf_static:=tf_static
"""

import contextlib
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import rclpy
from geometry_msgs.msg import PointStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Bool
from tf2_geometry_msgs import do_transform_point
from tf2_ros import Buffer, TransformException, TransformListener
from vision_msgs.msg import Detection3DArray

PERIOD = 0.02  # seconds between decisions
OLDEST = 0.4  # seconds for which a message counts
RESTART = 2.0  # seconds without ~/ready after which the detector may have started again

Place = tuple[float, float]


@dataclass(frozen=True)
class Tool:
    """Each field is a ROS parameter."""

    x: float = -0.7  # metres along base_link's x; the detector's tool_distance must reach this far
    reach: float = 0.5  # metres to either side
    lead_time: float = 0.2  # seconds from the order to the strike
    tolerance: float = 0.1  # metres by which it may miss a root
    max_deviation: float = 0.12  # metres; a root with a larger standard deviation is not struck


class Root(NamedTuple):
    on_robot: np.ndarray  # x and y in base_link, at the list's stamp
    on_field: np.ndarray  # and in the fixed frame
    deviation: float


class Decision(NamedTuple):
    plant: str
    y: float
    skipped: str  # the reason; empty for a strike


@dataclass
class Approach:
    """One root on its approach to the tool."""

    root: Root
    stamp: float
    velocities: deque = field(default_factory=lambda: deque(maxlen=5))
    decided: bool = False

    def advance(self, root: Root, stamp: float) -> None:
        self.velocities.append((root.on_robot - self.root.on_robot) / (stamp - self.stamp))
        self.root, self.stamp = root, stamp

    def place_at(self, time: float) -> np.ndarray:
        """Extrapolates from the last lists, because TF may have jumped since they were made."""
        velocity = np.median(self.velocities, axis=0) if self.velocities else 0
        return self.root.on_robot + velocity * (time - self.stamp)


class Strikes:
    """Where the tool has struck. The places lie in a grid, so a look-up takes the same time
    however many there are."""

    def __init__(self, tolerance: float) -> None:
        self.tolerance = tolerance
        self.by_id: dict[str, Place] = {}  # an id comes back on a later pass
        self.by_cell: dict[Place, tuple[Place, ...]] = {}

    def put(self, name: str, on_field: np.ndarray) -> None:
        """Adds a strike, or moves it to where its plant is now listed."""
        if old := self.by_id.get(name):
            cell = self._cell_of(old)
            self.by_cell[cell] = tuple(
                each for each in self.by_cell.get(cell, ()) if each is not old
            )
        place = self.by_id[name] = tuple(on_field.tolist())
        cell = self._cell_of(place)
        self.by_cell[cell] = (*self.by_cell.get(cell, ()), place)

    def any_near(self, on_field: np.ndarray) -> bool:
        x, y = self._cell_of(on_field)
        cells = product((x - 1, x, x + 1), (y - 1, y, y + 1))
        places = (place for cell in cells for place in self.by_cell.get(cell, ()))
        return any(math.dist(place, on_field) < self.tolerance for place in places)

    def _cell_of(self, place: Place | np.ndarray) -> Place:
        return tuple(np.floor_divide(place, self.tolerance).tolist())


class Planner:
    def __init__(self, tool: Tool) -> None:
        self.tool, self.stamp = tool, -np.inf
        self.approaches: dict[str, Approach] = {}
        self.struck = Strikes(tool.tolerance)

    def observe(self, stamp: float, roots: dict[str, Root]) -> list[Decision]:
        """Takes a new list, and gives up the plants that have left it."""
        gone = [name for name in self.approaches if name not in roots or stamp <= self.stamp]
        awaited = [(name, each) for name in gone if not (each := self.approaches.pop(name)).decided]
        for name, root in roots.items():
            if name in self.approaches:
                self.approaches[name].advance(root, stamp)
            else:
                self.approaches[name] = Approach(root, stamp)
            if name in self.struck.by_id:
                self.struck.put(name, root.on_field)
        self.stamp = stamp
        return [Decision(name, each.root.on_robot[1], "no longer listed") for name, each in awaited]

    def forget_ids(self) -> None:
        """A restarted detector numbers its plants from 0, so only the struck places are kept."""
        self.struck.by_id, self.approaches = {}, {}

    def decide(self, now: float, ready: bool) -> Iterator[Decision]:
        """One decision for each root that will be under the tool after the lead time."""
        for name, approach in self.approaches.items():
            x, y = approach.place_at(now + self.tool.lead_time)
            if x > self.tool.x + self.tool.tolerance:
                approach.decided = False  # the robot has reversed
            if x > self.tool.x or approach.decided:
                continue
            approach.decided = True
            current = ready and abs(now - self.stamp) < OLDEST
            reason = self._objection(name, approach.root, x, y, current)
            if not reason:
                self.struck.put(name, approach.root.on_field)
            yield Decision(name, y, reason)

    def _objection(self, name: str, root: Root, x: float, y: float, current: bool) -> str:
        tool = self.tool
        if name in self.struck.by_id or self.struck.any_near(root.on_field):
            return "struck before"
        if not current:
            return "the detector is not ready, or its list is old"
        if x < tool.x - tool.tolerance / 2:
            return "already past the tool"
        if abs(y) > tool.reach:
            return "out of reach"
        if root.deviation > tool.max_deviation:
            return f"uncertain by {1000 * root.deviation:.0f} mm"
        return ""


class WeedingTool(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__("weeding_tool", **options)
        given = {n: self.declare_parameter(n, value).value for n, value in asdict(Tool()).items()}
        self.planner = Planner(Tool(**given))
        self.ready, self.ready_heard = False, self.now()
        self.lists: deque[Detection3DArray] = deque(maxlen=5)  # those that wait for TF
        self.tf = Buffer()
        self.listener = TransformListener(self.tf, self)
        self.create_subscription(Detection3DArray, "rumex_detector/plants", self.on_plants, 5)
        self.create_subscription(Bool, "rumex_detector/ready", self.on_ready, 1)
        self.create_timer(PERIOD, self.on_timer)

    def strike(self, plant: str, y: float) -> None:
        """Order your tool here."""
        self.get_logger().info(f"Strike plant {plant} at y = {y:+.3f} m")

    def now(self) -> float:
        return self.get_clock().now().nanoseconds * 1e-9

    def on_plants(self, plants: Detection3DArray) -> None:
        self.lists.append(plants)

    def on_ready(self, ready: Bool) -> None:
        if self.now() - self.ready_heard > RESTART:
            self.planner.forget_ids()
        self.ready, self.ready_heard = ready.data, self.now()

    def on_timer(self) -> None:
        ready = self.ready and self.now() - self.ready_heard < OLDEST
        for plant, y, skipped in *self.read_lists(), *self.planner.decide(self.now(), ready):
            if skipped:
                self.get_logger().warning(f"Skip plant {plant}: {skipped}")
            else:
                self.strike(plant, y)

    def read_lists(self) -> Iterator[Decision]:
        while self.lists:
            header = self.lists[0].header
            stamp = Time.from_msg(header.stamp)
            try:
                to_robot = self.tf.lookup_transform("base_link", header.frame_id, stamp)
            except TransformException:
                return
            roots = {
                plant.id: root_of(plant, to_robot) for plant in self.lists.popleft().detections
            }
            yield from self.planner.observe(stamp.nanoseconds * 1e-9, roots)


def root_of(plant: Any, to_robot: Any) -> Root:
    estimate = plant.results[0].pose
    fixed = estimate.pose.position
    near = do_transform_point(PointStamped(point=fixed), to_robot).point
    deviation = (estimate.covariance[0] + estimate.covariance[7]) ** 0.5
    return Root(np.array([near.x, near.y]), np.array([fixed.x, fixed.y]), deviation)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(WeedingTool())
