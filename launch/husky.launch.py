"""The camera, its mount and the detector on a Husky, as the site file describes them.

`model`, `backend` and the other parameters of detector.launch.py override the site file.
"""

from launch.actions import IncludeLaunchDescription, LogInfo, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from launch import LaunchDescription
from rumex_perception.errors import RumexError
from rumex_perception.ros import launching

NO_MOUNT = (
    "The site file has no `mount`. Leaves are found, but plants are located only if something "
    "else publishes where the camera is."
)


def robot(context):
    site = launching.read_site(context)
    if launching.is_on(context, "rviz"):
        launching.require_rviz()
    actions = [*launching.dds_profile(context.environment), detector(site, context)]
    (camera,) = site["cameras"]
    if not camera["driver"]:
        parameters = [launching.parameter_file("rumex_camera", camera["camera"])]
        actions.append(node(site, "camera_node", camera["namespace"], parameters=parameters))
    if camera["mount"]:
        arguments, name = [launching.site_path(context)], launching.companion(site, "mount")
        actions.append(node(site, "mount_node", site["namespace"], name=name, arguments=arguments))
    else:
        actions.append(LogInfo(msg=NO_MOUNT))
    if launching.is_on(context, "rviz"):
        frame = context.launch_configurations.get("fixed_frame") or site["detector"]["fixed_frame"]
        names = {"namespace": site["namespace"], "name": site["name"]}
        actions.append(include("rviz.launch.py", fixed_frame=frame, **names))
    return actions


def detector(site, context):
    topics = site["cameras"][0]["topics"]
    wiring = {"namespace": site["namespace"], "params_file": "", "depth": "", **topics}
    for name, value in wiring.items():
        if context.launch_configurations.get(name, "").strip("/") not in ("", value.strip("/")):
            raise RumexError(f"husky.launch.py takes no {name}:=. Put it in the site file.")
    wiring["params_file"] = launching.parameter_file("rumex_detector", site["detector"])
    return include("detector.launch.py", name=site["name"], **wiring)


def node(site, executable, namespace, **options):
    return Node(
        package=launching.PACKAGE,
        executable=executable,
        namespace=namespace,
        remappings=[
            ("/tf_static", launching.in_namespace(site, "tf_static")),
            ("diagnostics", launching.in_namespace(site, "diagnostics")),
        ],
        output="screen",
        on_exit=launching.end_launch,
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
