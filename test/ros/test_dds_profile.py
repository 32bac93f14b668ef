"""The Fast DDS profile gives frames room, and keeps UDP and a Husky's discovery server working."""

import socket
import sys
from pathlib import Path

import pytest
from support.ros_launch import Process

from rumex_perception.ros.launching import SHARE, dds_profile

PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
UDP_ONLY = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<transport_descriptors><transport_descriptor>
  <transport_id>udp</transport_id><type>UDPv4</type>
</transport_descriptor></transport_descriptors>
<participant profile_name="test" is_default_profile="true"><rtps>
  <userTransports><transport_id>udp</transport_id></userTransports>
  <useBuiltinTransports>false</useBuiltinTransports>{}
</rtps></participant></profiles>"""
SERVER = """<prefix>44.53.00.5f.45.50.52.4f.53.49.4d.41</prefix><builtin>
  <discovery_config><discoveryProtocol>SERVER</discoveryProtocol></discovery_config>
  <metatrafficUnicastLocatorList><locator>
    <udpv4><address>127.0.0.1</address><port>11811</port></udpv4>
  </locator></metatrafficUnicastLocatorList></builtin>"""
NODE = """
import rclpy, sys
from std_msgs.msg import String
rclpy.init()
node = rclpy.create_node(name := sys.argv[1])
publisher = node.create_publisher(String, "greetings", 10)
node.create_subscription(String, "greetings", lambda message: print("heard", message.data), 10)
node.create_timer(0.2, lambda: publisher.publish(String(data=name)))
rclpy.spin(node)
"""


def test_the_profile_yields_to_the_robots_own_settings():
    assert len(dds_profile({"ROS_DISCOVERY_SERVER": "127.0.0.1:11811"})) == 1
    assert not dds_profile({PROFILE: "/etc/clearpath/dds.xml"})
    assert not dds_profile({"ROS_LOCALHOST_ONLY": "1"})
    assert not dds_profile({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"})


@pytest.mark.skipif(
    [name for _, name in socket.if_nameindex()] != ["lo"],
    reason="test/with-ros was not allowed a network of its own, which alone confines this test",
)
def test_a_laptop_hears_the_robot_over_udp_through_a_discovery_server(tmp_path):
    def start(name, profile, server="127.0.0.1:11811"):
        environment = {
            PROFILE: str(profile),
            "ROS_DISCOVERY_SERVER": server,
            "ROS_LOCALHOST_ONLY": "0",
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        }
        return Process(sys.executable, "-c", NODE, name, env=environment)

    (tmp_path / "server.xml").write_text(UDP_ONLY.format(SERVER))
    (tmp_path / "laptop.xml").write_text(UDP_ONLY.format(""))
    with (
        start("server", tmp_path / "server.xml", server=""),
        start("laptop", tmp_path / "laptop.xml") as laptop,
        start("robot", SHARE / "config" / "fastdds.xml") as robot,
    ):
        laptop.wait_for_output("heard robot")
        mapped = Path(f"/proc/{robot.process.pid}/maps").read_text().split()
        segments = [
            Path(name).stat().st_size for name in mapped if name.startswith("/dev/shm/fast")
        ]
    assert max(segments) >= 32 * 2**20
    assert "XMLPARSER" not in robot.output + laptop.output
