"""The cameras, their mounts and the detector on a Husky, as the site file describes them.

`model`, `backend` and the other parameters of detector.launch.py override the site file.
"""

from launch.actions import IncludeLaunchDescription, LogInfo, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from launch import LaunchDescription
from rumex_perception.errors import RumexError
from rumex_perception.ros import launching

RESTART_DELAY = 5.0  # seconds
NO_MOUNT = (
    "The site file has no `mount` for {name}. Its leaves are found, but its plants are located "
    "only if something else publishes where that camera is."
)


def robot(context):
    site = launching.read_site(context)
    cameras = site["cameras"]
    if launching.is_on(context, "rviz"):
        launching.require_rviz()
    actions = [*launching.dds_profile(context.environment), detector(site, context)]
    actions += [camera_node(site, camera) for camera in cameras if not camera["driver"]]
    actions += [LogInfo(msg=NO_MOUNT.format(**camera)) for camera in cameras if not camera["mount"]]
    if any(camera["mount"] for camera in cameras):
        actions.append(mount_node(site, context))
    if launching.is_on(context, "rviz"):
        actions.append(rviz(site, context))
    return actions


def detector(site, context):
    wiring = {
        "namespace": site["namespace"],
        "cameras": ",".join(launching.camera_names(site)),
        "params_file": "",
    }
    for role in "image", "depth", "camera_info":
        wiring[role] = ",".join(camera["topics"].get(role, "") for camera in site["cameras"])
    for name, value in wiring.items():
        if context.launch_configurations.get(name, "").strip("/") not in ("", value.strip("/")):
            raise RumexError(f"husky.launch.py takes no {name}:=. Put it in the site file.")
    wiring["params_file"] = launching.parameter_file("rumex_detector", site["detector"])
    return include("detector.launch.py", name=site["name"], **wiring)


def camera_node(site, camera):
    if len(site["cameras"]) == 1:
        name, when_it_ends = "rumex_camera", {"on_exit": launching.end_launch}
    else:
        # Diagnostics tools tell statuses apart by the node's name alone, without its namespace.
        name = f"rumex_camera_{camera['name']}"
        # The other cameras go on working, so the launch must outlive this one.
        when_it_ends = {"respawn": True, "respawn_delay": RESTART_DELAY}
    parameters = [launching.parameter_file(name, camera["camera"])]
    namespace = camera["namespace"]
    return node(site, "camera_node", name, namespace, parameters=parameters, **when_it_ends)


def mount_node(site, context):
    return node(
        site,
        "mount_node",
        launching.helper_node_name(site, "mount"),
        site["namespace"],
        arguments=[launching.site_path(context)],
        on_exit=launching.end_launch,
    )


def rviz(site, context):
    fixed_frame = context.launch_configurations.get("fixed_frame")
    return include(
        "rviz.launch.py",
        namespace=site["namespace"],
        name=site["name"],
        cameras=",".join(launching.camera_names(site)),
        fixed_frame=fixed_frame or site["detector"]["fixed_frame"],
    )


def node(site, executable, name, namespace, **options):
    return Node(
        package=launching.PACKAGE,
        executable=executable,
        name=name,
        namespace=namespace,
        remappings=[
            ("/tf_static", launching.in_namespace(site, "tf_static")),
            ("diagnostics", launching.in_namespace(site, "diagnostics")),
        ],
        output="screen",
        **options,
    )


def include(file, **arguments):
    source = PythonLaunchDescriptionSource(str(launching.SHARE / "launch" / file))
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())


def generate_launch_description():
    return LaunchDescription(
        [
            launching.site_argument(),
            launching.switch("rviz", "Also start RViz, on this computer"),
            OpaqueFunction(function=robot),
        ]
    )
