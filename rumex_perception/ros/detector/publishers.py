"""The publishers of one camera's results."""

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray


class CameraPublishers:
    """All are reliable, which suits any subscriber. They keep only their last few messages, so a
    subscriber that falls behind loses old ones and holds nothing up."""

    def __init__(self, node: Node, prefix: str) -> None:
        self.leaves = node.create_publisher(Detection2DArray, f"~/{prefix}leaves", 10)
        self.keypoints = node.create_publisher(PointCloud2, f"~/{prefix}keypoints", 10)
        self.markers = node.create_publisher(MarkerArray, f"~/{prefix}markers", 1)
        self.overlay = node.create_publisher(Image, f"~/{prefix}overlay", 1)
        self.compressed = node.create_publisher(CompressedImage, f"~/{prefix}overlay/compressed", 1)
