"""The site file: everything that differs from one robot to the next. See config/site.yaml."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, model_validator

from rumex_perception.camera.settings import CameraSettings
from rumex_perception.documents import read_yaml
from rumex_perception.errors import RumexError
from rumex_perception.localization import Extrinsics
from rumex_perception.poses import BODY_TO_OPTICAL, pose_from, quaternion_from
from rumex_perception.site.settings import DetectorSettings
from rumex_perception.validation import explain

RosName = Annotated[str, Field(pattern=r"^/?([A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*)?$")]
Metres = Annotated[float, Field(ge=-10, le=10)]
Degrees = Annotated[float, Field(ge=-360, le=360)]


class Mount(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    xyz: tuple[Metres, Metres, Metres]
    rpy_degrees: tuple[Degrees, Degrees, Degrees]
    frame: str = ""

    @property
    def quaternion(self) -> tuple[float, float, float, float]:
        return quaternion_from(*map(math.radians, self.rpy_degrees))


class Topics(BaseModel, frozen=True, extra="forbid"):
    image: RosName = Field(min_length=1)
    camera_info: RosName = Field(min_length=1)
    depth: RosName = ""


class Site(BaseModel, frozen=True, extra="forbid"):
    namespace: RosName = ""
    name: str = Field(default="rumex_detector", pattern=r"^[A-Za-z][A-Za-z0-9_]*$")
    mount: Mount | None = None
    camera: CameraSettings = CameraSettings()
    driver: Topics | None = None
    detector: DetectorSettings = DetectorSettings()

    @model_validator(mode="before")
    @classmethod
    def _without_empty_sections(cls, sections: Any) -> Any:
        if not isinstance(sections, dict):
            return sections
        return {name: body for name, body in sections.items() if body not in ("", "~", "null")}

    @model_validator(mode="after")
    def _has_one_camera(self) -> Site:
        if self.driver and "camera" in self.model_fields_set:
            raise ValueError("give `camera` or `driver`, not both")
        if self.driver and self.mount and not self.mount.frame:
            raise ValueError("with `driver`, mount.frame must name the driver's camera link")
        if not self.driver and self.mount and self.mount.frame:
            raise ValueError("mount.frame goes with `driver` only; remove it")
        return self

    @model_validator(mode="after")
    def _sees_the_ground(self) -> Site:
        if (extrinsics := self.extrinsics()) and (fault := extrinsics.check()):
            raise ValueError(fault.text.removesuffix("."))
        return self

    def extrinsics(self) -> Extrinsics | None:
        """A driver's link is taken to be at the colour lens, with x along the view."""
        if self.mount is None:
            return None
        base_from_link = pose_from(self.mount.xyz, self.mount.quaternion)
        link_from_camera = pose_from((0, 0, 0), BODY_TO_OPTICAL)
        return Extrinsics(base_from_link @ link_from_camera, self.detector.base_height)

    @classmethod
    def read(cls, path: Path) -> Site:
        try:
            return cls.model_validate(read_yaml(path, scalars_as_text=True))
        except ValidationError as error:
            raise RumexError(f"In {path}: {explain(error)}") from None

    def resolved(self, folder: Path) -> dict[str, Any]:
        """Plain values for the launch files, with absolute topics and paths from `folder`."""
        values = self.model_dump(mode="json")
        namespace = Path("/", self.namespace)
        camera = namespace / "sensors" / self.camera.name
        topics = self.driver or Topics(
            image=f"{camera}/color/image",
            camera_info=f"{camera}/color/camera_info",
            depth=f"{camera}/aligned_depth_to_color/image",
        )
        for section, name in ("camera", "recording"), ("detector", "model"):
            if values[section][name]:
                path = folder.absolute() / Path(values[section][name]).expanduser()
                if not path.exists():
                    raise RumexError(f"{section}.{name} is {path}, which does not exist.")
                values[section][name] = str(path)
        return values | {
            "namespace": str(namespace),
            "camera_namespace": str(camera),
            "topics": {name: str(namespace / topic) for name, topic in topics if topic},
        }
