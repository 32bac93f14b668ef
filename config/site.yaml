# One robot's settings. Copy this file, edit the copy, and pass it to the launch files as site:=FILE.

# As in /etc/clearpath/robot.yaml. Topics and TF are under it.
namespace: a200_0000

# The detector's name, the prefix of its topics. A second detector on the robot needs another.
#name: rumex_detector

# Where the colour lens is, from base_link (132 mm above the ground): x forward, y left, z up.
# With no rotation the camera looks ahead, upright; a pitch of 90 looks straight down, with the
# top of the image ahead. Plants are not located until this is measured, or is in the URDF.
#mount:
#  xyz: [0.60, 0.0, 0.70]    # metres
#  rpy_degrees: [0, 90, 0]

# The camera node's parameters (docs/camera.md).
#camera:
#  exposure_ms: 2
#  white_balance: 5500

# In place of `camera`: topics that a driver already publishes, absolute or under the namespace.
# `mount` then also needs `frame: camera_link`, or whatever the root of the driver's frames is.
#driver:
#  image: /camera/color/image_raw
#  camera_info: /camera/color/camera_info
#  depth: /camera/aligned_depth_to_color/image_raw    # optional

# Up to four cameras, in place of `mount`, `camera` and `driver` above. Each entry has a name, and
# takes those same sections. With several camera nodes, each needs its camera's serial.
#cameras:
#  - name: left
#    mount: {xyz: [0.60, 0.45, 0.70], rpy_degrees: [0, 90, 0]}
#    camera: {serial: f1120455}
#  - name: right
#    mount: {xyz: [0.60, -0.45, 0.70], rpy_degrees: [0, 90, 0]}
#    camera: {serial: f1120871}

# For `rumex survey`: where GNSS antennas are from base_link, in metres, if TF lacks them.
# Each is named by its fixes' frame_id, or by their whole topic.
#antennas:
#  GNSS1: [-0.30, 0.20, 0.90]

# The detector's parameters (docs/node.md).
#detector:
#  tool_distance: 1.2
#  fixed_frame: odom
