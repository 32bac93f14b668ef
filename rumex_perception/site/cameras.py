"""The cameras of a site file: where each is mounted, and where its images come from."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationInfo, field_validator, model_validator

from rumex_perception.camera.settings import NAME_PATTERN, CameraSettings
from rumex_perception.localization import Extrinsics
from rumex_perception.poses import BODY_TO_OPTICAL, pose_from, quaternion_from
from rumex_perception.site.settings import DETECTOR_OUTPUTS

RosName = Annotated[str, Field(pattern=r"^/?([A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*)?$")]
Metres = Annotated[float, Field(ge=-10, le=10)]
Degrees = Annotated[float, Field(ge=-360, le=360)]


def without_empty_sections(sections: dict[str, Any]) -> dict[str, Any]:
    """A section with nothing under it counts as left out. YAML's nulls arrive here as text."""
    return {name: body for name, body in sections.items() if body not in ("", "~", "null")}


class Mount(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The pose of the camera's link frame in the robot's base frame."""

    xyz: tuple[Metres, Metres, Metres]
    rpy_degrees: tuple[Degrees, Degrees, Degrees]
    frame: str = ""

    @property
    def quaternion(self) -> tuple[float, float, float, float]:
        return quaternion_from(*map(math.radians, self.rpy_degrees))


class DriverTopics(BaseModel, frozen=True, extra="forbid"):
    image: RosName = Field(min_length=1)
    camera_info: RosName = Field(min_length=1)
    depth: RosName = ""


class SiteCamera(BaseModel, frozen=True, extra="forbid"):
    """One camera. Our camera node runs it with the settings in `camera`, unless it has a `driver`.

    `camera.name` is always the same as `name`.
    """

    name: str = Field(pattern=NAME_PATTERN)
    mount: Mount | None = None
    camera: CameraSettings = Field(default=CameraSettings(), validate_default=True)
    driver: DriverTopics | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_sections(cls, sections: Any) -> Any:
        return without_empty_sections(sections) if isinstance(sections, dict) else sections

    @field_validator("camera")
    @classmethod
    def _name_the_camera_node(cls, camera: CameraSettings, info: ValidationInfo) -> CameraSettings:
        name = info.data.get("name", camera.name)
        if "name" in camera.model_fields_set and camera.name != name:
            raise ValueError(f"this camera is already named {name}; remove `name: {camera.name}`")
        return camera.model_copy(update={"name": name})

    @model_validator(mode="after")
    def _has_one_source(self) -> SiteCamera:
        if self.driver and "camera" in self.model_fields_set:
            raise ValueError("give `camera` or `driver`, not both")
        if self.driver and self.mount and not self.mount.frame:
            raise ValueError("with `driver`, mount.frame must name the driver's camera link")
        if not self.driver and self.mount and self.mount.frame:
            raise ValueError("mount.frame goes with `driver` only; remove it")
        return self

    @property
    def link_frame(self) -> str:
        """The frame that the mount places. It is at the colour lens, with x along the view."""
        return self.mount.frame if self.mount and self.mount.frame else self.camera.link_frame

    def extrinsics(self, base_height: float) -> Extrinsics | None:
        """None if the camera has no mount. `base_height` is the detector's setting."""
        if self.mount is None:
            return None
        base_from_link = pose_from(self.mount.xyz, self.mount.quaternion)
        link_from_camera = pose_from((0, 0, 0), BODY_TO_OPTICAL)
        return Extrinsics(base_from_link @ link_from_camera, base_height)

    def node_namespace(self, robot_namespace: str) -> str:
        """Where the camera node runs, following Clearpath's names for sensors."""
        return str(PurePosixPath("/", robot_namespace, "sensors", self.name))

    def topics(self, robot_namespace: str) -> dict[str, str]:
        """The absolute names of `image`, `camera_info` and, if there is one, `depth`."""
        node = self.node_namespace(robot_namespace)
        topics = self.driver or DriverTopics(
            image=f"{node}/color/image",
            camera_info=f"{node}/color/camera_info",
            depth=f"{node}/aligned_depth_to_color/image",
        )
        return {
            role: str(PurePosixPath("/", robot_namespace, topic)) for role, topic in topics if topic
        }


def check_no_conflicts(cameras: Sequence[SiteCamera], robot_namespace: str) -> None:
    """Raises ValueError if these cameras can't run side by side."""
    if len(cameras) == 1:
        return
    names = [camera.name for camera in cameras]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"Two cameras are named {name}. Give each its own name")
        if name in DETECTOR_OUTPUTS:
            raise ValueError(
                f"A camera can't be named {name}, which is one of the detector's topics "
                f"({', '.join(DETECTOR_OUTPUTS)}). Choose another name"
            )
    _refuse_shared("serial", cameras, lambda camera: filter(None, [camera.camera.serial]))
    _refuse_shared("topic", cameras, lambda camera: camera.topics(robot_namespace).values())
    _refuse_shared("frame", cameras, _published_frames)

    on_usb = [camera for camera in cameras if not camera.driver and not camera.camera.recording]
    without_serial = [camera.name for camera in on_usb if not camera.camera.serial]
    if len(on_usb) > 1 and without_serial:
        raise ValueError(
            f"Set camera.serial for {' and '.join(without_serial)}. A camera node without one "
            "opens the first device, which may be another camera's. The serial is on the "
            "camera's label"
        )


def _refuse_shared(
    kind: str, cameras: Sequence[SiteCamera], values_of: Callable[[SiteCamera], Iterable[str]]
) -> None:
    users: dict[str, str] = {}
    for camera in cameras:
        for value in values_of(camera):
            if (first := users.setdefault(value, camera.name)) != camera.name:
                raise ValueError(
                    f"Cameras {first} and {camera.name} both use the {kind} {value}. "
                    "Give each its own"
                )


def _published_frames(camera: SiteCamera) -> list[str]:
    """The TF frames that husky.launch.py publishes for this camera."""
    if camera.driver is None:
        return [camera.link_frame, camera.camera.optical_frame]
    return [camera.link_frame.lstrip("/")] if camera.mount else []  # tf2 ignores a leading slash
