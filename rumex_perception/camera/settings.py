"""The camera node's parameters, which are also the site file's `camera` section."""

from pydantic import BaseModel, Field

LIVE_SETTINGS = ("exposure_ms", "white_balance")  # changing any other setting needs a restart
NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_]*$"  # one part of a ROS name


class CameraSettings(
    BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
):
    name: str = Field(
        default="camera_0", pattern=NAME_PATTERN, description="The prefix of its TF frames"
    )
    serial: str = Field(default="", description="Which camera to open; empty takes the first")
    recording: str = Field(default="", description="An SDK recording to loop in place of a camera")
    width: int = Field(
        default=1280, ge=1, le=8192, description="The colour image's width in pixels"
    )
    height: int = Field(
        default=720, ge=1, le=8192, description="The colour image's height in pixels"
    )
    fps: int = Field(default=30, ge=1, le=300, description="Colour frames a second")
    depth: bool = Field(default=True, description="Whether to stream depth")
    exposure_ms: float = Field(default=0.0, ge=0, le=1000, description="In ms; 0 is automatic")
    white_balance: int = Field(default=0, ge=0, le=10000, description="In kelvin; 0 is automatic")

    @property
    def link_frame(self) -> str:
        """The body frame, at the colour lens: x along the view, y to the left, z up the image."""
        return f"{self.name}_link"

    @property
    def optical_frame(self) -> str:
        return f"{self.name}_color_optical_frame"
