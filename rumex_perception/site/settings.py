"""The detector node's parameters. Their defaults, ranges and descriptions live here alone."""

from __future__ import annotations

import re
from pathlib import Path

from pydantic import Field, field_validator

from rumex_perception.camera.settings import NAME_PATTERN
from rumex_perception.imaging.region import Region
from rumex_perception.inference.backends import BackendName
from rumex_perception.localization import LocalizerSettings

MAX_CAMERAS = 4
# With several cameras, each camera's name becomes a topic name beside these.
DETECTOR_OUTPUTS = ("leaves", "keypoints", "overlay", "markers", "plants", "ready")


class DetectorSettings(LocalizerSettings, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    model: str = Field(
        default="", description="A model folder or its .onnx; empty follows `rumex activate`"
    )
    backend: BackendName = Field(default="auto", description="auto, tensorrt, cuda or cpu")
    threads: int = Field(
        default=0, ge=0, le=64, description="CPU threads for the network; 0 is automatic"
    )
    roi: str = Field(
        default="", description="X,Y,W,H in fractions of the frame; empty is the model's own"
    )
    fixed_frame: str = Field(
        default="odom", pattern=r"^[^/]", description="The frame that plants are tracked in"
    )
    odom_frame: str = Field(
        default="odom", pattern=r"^[^/]", description="A frame that never jumps, if TF has it"
    )
    base_frame: str = Field(
        default="base_link", pattern=r"^[^/]", description="The robot's frame: x forward, z up"
    )
    base_height: float = Field(
        default=0.132, ge=-5, le=5, description="Metres from the ground up to base_frame"
    )
    patience: float = Field(
        default=0.25, ge=0, le=10, description="Seconds that ~/plants waits for depth and TF"
    )
    keypoints_wait: bool = Field(
        default=False, description="Let ~/keypoints wait for depth as ~/plants does"
    )
    ready_timeout: float = Field(
        default=0.5, ge=0.05, le=60, description="Seconds for which a frame keeps ~/ready true"
    )
    drift_limit: float = Field(
        default=3.0, ge=0, le=100, description="Standard deviations by which the scene may drift"
    )
    view_rate: float = Field(
        default=5.0, ge=0.1, le=60, description="Most overlays and markers a second"
    )
    overlay_width: int = Field(
        default=640, ge=64, le=4096, description="Pixels; wider frames are scaled down"
    )
    autostart: bool = Field(
        default=True, description="Configure and activate at start, with no lifecycle manager"
    )

    @field_validator("roi")
    @classmethod
    def _is_a_region(cls, text: str) -> str:
        if text:
            Region.parse(text)
        return text

    @property
    def model_location(self) -> Path | None:
        return Path(self.model).expanduser() if self.model else None

    @property
    def region(self) -> Region | None:
        return Region.parse(self.roi) if self.roi else None

    def with_threshold(self, threshold: float) -> DetectorSettings:
        """These settings with the threshold that the detector really uses, for the plant map."""
        return self.model_copy(update={"threshold": threshold})


class NodeSettings(DetectorSettings, frozen=True):
    """Adds what a site file gives outside its `detector` section."""

    cameras: str = Field(
        default="", description="The names of up to four cameras, with commas; empty is one camera"
    )

    @field_validator("cameras")
    @classmethod
    def _names_cameras(cls, text: str) -> str:
        names = text.split(",") if text else []
        if not all(re.fullmatch(NAME_PATTERN, name) for name in names):
            raise ValueError("give names of letters, digits and _, separated by commas alone")
        if len(set(names)) < len(names) or len(names) > MAX_CAMERAS:
            raise ValueError(f"give up to {MAX_CAMERAS} different names")
        if len(names) > 1 and (taken := set(names).intersection(DETECTOR_OUTPUTS)):
            raise ValueError(f"'{taken.pop()}' is one of the detector's topics; rename the camera")
        return text

    @property
    def camera_names(self) -> list[str]:
        """A single camera has an empty name, so its topics have no prefix."""
        return self.cameras.split(",") if "," in self.cameras else [""]
