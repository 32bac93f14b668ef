"""A consumer of ~/plants: says where to strike as each root passes under a tool.

python3 examples/weeding_tool.py --ros-args -r __ns:=/a200_0000 -r /tf:=tf -r /tf_static:=tf_static
"""

import contextlib

import rclpy
from geometry_msgs.msg import PointStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.time import Time
from tf2_geometry_msgs import do_transform_point
from tf2_ros import Buffer, TransformException, TransformListener
from vision_msgs.msg import Detection3DArray

TOOL_X = -0.7  # metres along base_link's x; the detector's tool_distance must reach this far
TOLERANCE = 0.1  # metres by which the tool may miss a root


class WeedingTool(Node):
    def __init__(self) -> None:
        super().__init__("weeding_tool")
        self.passed: set[str] = set()
        self.tf = Buffer()
        self.listener = TransformListener(self.tf, self)
        self.create_subscription(Detection3DArray, "rumex_detector/plants", self.on_plants, 10)

    def on_plants(self, plants: Detection3DArray) -> None:
        try:  # The plants stand still, so what counts is where the robot is now.
            to_robot = self.tf.lookup_transform("base_link", plants.header.frame_id, Time())
        except TransformException:
            return
        self.passed &= {plant.id for plant in plants.detections}  # an id never comes back
        for plant in plants.detections:
            estimate = plant.results[0].pose
            root = do_transform_point(PointStamped(point=estimate.pose.position), to_robot).point
            if root.x > TOOL_X or plant.id in self.passed:
                continue
            self.passed.add(plant.id)
            deviation = (estimate.covariance[0] + estimate.covariance[7]) ** 0.5
            if deviation < TOLERANCE:
                self.get_logger().info(f"Strike plant {plant.id} at y = {root.y:+.3f} m")


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(WeedingTool())
