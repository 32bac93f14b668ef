"""The site file: everything that differs from one robot to the next. See config/site.yaml."""

from __future__ import annotations

from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from rumex_perception.camera.settings import NAME_PATTERN, CameraSettings
from rumex_perception.documents import read_yaml
from rumex_perception.errors import RumexError
from rumex_perception.site.cameras import (
    Metres,
    RosName,
    SiteCamera,
    check_no_conflicts,
    without_empty_sections,
)
from rumex_perception.site.settings import MAX_CAMERAS, DetectorSettings
from rumex_perception.validation import explain

_SHORT_FORM = ("mount", "camera", "driver")  # top-level sections that describe a single camera


class Site(BaseModel, frozen=True, extra="forbid"):
    namespace: RosName = ""
    name: str = Field(default="rumex_detector", pattern=NAME_PATTERN)
    cameras: tuple[SiteCamera, ...] = ()  # never empty once validated
    # Where GNSS antennas are in the base frame, each by its fixes' frame or topic.
    antennas: dict[str, tuple[Metres, Metres, Metres]] = {}
    detector: DetectorSettings = DetectorSettings()

    @model_validator(mode="before")
    @classmethod
    def _expand_short_form(cls, document: Any) -> Any:
        if not isinstance(document, dict):
            return document
        sections = without_empty_sections(document)
        short_form = {name: sections.pop(name) for name in _SHORT_FORM if name in sections}
        if "cameras" not in document:
            # Validated here, so that an error names `mount.xyz` and not `cameras.0.mount.xyz`.
            name = _ShortFormName.model_validate(short_form).camera.name
            return sections | {"cameras": [SiteCamera(name=name, **short_form)]}
        if short_form:
            raise ValueError(
                f"The file has both `cameras` and a top-level `{next(iter(short_form))}`. "
                "Move that section into its camera's entry, or remove `cameras`"
            )
        return {"cameras": []} | sections

    @field_validator("cameras", mode="before")
    @classmethod
    def _is_a_short_list(cls, cameras: Any) -> Any:
        if not isinstance(cameras, list | tuple):
            raise ValueError("It should be a list, in which each camera begins with `- name:`")
        if not 1 <= len(cameras) <= MAX_CAMERAS:
            raise ValueError(f"It lists {len(cameras)} cameras. List 1 to {MAX_CAMERAS}")
        return cameras

    @model_validator(mode="after")
    def _cameras_can_work(self) -> Site:
        check_no_conflicts(self.cameras, self.namespace)
        for camera in self.cameras:
            extrinsics = camera.extrinsics(self.detector.base_height)
            if extrinsics and (fault := extrinsics.check()):
                raise ValueError(f"Mount of {camera.name}: {fault.text.removesuffix('.')}")
        return self

    @classmethod
    def read(cls, path: Path) -> Site:
        try:
            return cls.model_validate(read_yaml(path, scalars_as_text=True))
        except ValidationError as error:
            raise RumexError(f"In {path}: {explain(error)}") from None

    def resolved(self, folder: Path) -> dict[str, Any]:
        """Plain values for the launch files. Topics are absolute, and paths start at `folder`."""
        values = self.model_dump(mode="json")
        values["namespace"] = str(PurePosixPath("/", self.namespace))
        values["detector"]["model"] = _existing_path(folder, self.detector.model, "detector.model")
        for camera, entry in zip(self.cameras, values["cameras"], strict=True):
            entry["camera"]["recording"] = _existing_path(
                folder, camera.camera.recording, f"{camera.name}'s camera.recording"
            )
            entry["namespace"] = camera.node_namespace(self.namespace)
            entry["topics"] = camera.topics(self.namespace)
        return values


class _ShortFormName(BaseModel):
    """The short form has no entry to name, so its camera is named by `camera.name`."""

    camera: CameraSettings = CameraSettings()


def _existing_path(folder: Path, text: str, setting: str) -> str:
    """An empty setting stays empty."""
    if not text:
        return ""
    path = folder.absolute() / Path(text).expanduser()
    if not path.exists():
        raise RumexError(f"{setting} is {path}, which does not exist.")
    return str(path)
