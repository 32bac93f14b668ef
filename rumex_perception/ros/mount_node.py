"""Publishes each camera's mount on tf_static, since a Husky's robot.yaml can't describe an L515."""

from collections.abc import Sequence

from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.node import Node
from tf2_ros import StaticTransformBroadcaster

from rumex_perception.errors import RumexError
from rumex_perception.site import Site


class MountNode(Node):
    def __init__(self, site: Site) -> None:
        base_frame = site.detector.base_frame
        mounts = [
            static_transform(base_frame, camera.link_frame, mount.xyz, mount.quaternion)
            for camera in site.cameras
            if (mount := camera.mount)
        ]
        if not mounts:
            raise RumexError("The site file has no `mount` to publish.")
        super().__init__("rumex_mount")
        publish_static_transforms(self, mounts)


def static_transform(
    parent: str, child: str, xyz: Sequence[float], quaternion: Sequence[float]
) -> TransformStamped:
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id = parent
    message.transform.translation = Vector3(x=xyz[0], y=xyz[1], z=xyz[2])
    x, y, z, w = quaternion
    message.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
    return message


def publish_static_transforms(node: Node, transforms: list[TransformStamped]) -> None:
    """Sends all in one message, because a late subscriber gets only a publisher's last one."""
    for transform in transforms:
        transform.header.stamp = node.get_clock().now().to_msg()
    StaticTransformBroadcaster(node).sendTransform(transforms)  # the node keeps the publisher alive
