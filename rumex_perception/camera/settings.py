from pydantic import BaseModel, Field

LIVE_SETTINGS = ("exposure_ms", "white_balance")  # changing any other setting needs a restart
NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_]*$"  # one part of a ROS name


class CameraSettings(
    BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
):
    name: str = Field(
        default="camera_0", pattern=NAME_PATTERN, description="Begins its frames' names"
    )
    serial: str = Field(default="", description="Which camera to open; empty takes the first")
    recording: str = Field(default="", description="An SDK recording to play in a loop instead")
    width: int = Field(default=1280, ge=1, le=8192, description="Of the colour image, in pixels")
    height: int = Field(default=720, ge=1, le=8192, description="Of the colour image, in pixels")
    fps: int = Field(default=30, ge=1, le=300, description="Colour frames a second")
    depth: bool = Field(default=True, description="Whether to stream depth")
    exposure_ms: float = Field(default=0.0, ge=0, le=1000, description="0 is automatic")
    white_balance: int = Field(default=0, ge=0, le=10000, description="In kelvin; 0 is automatic")

    @property
    def link_frame(self) -> str:
        """At the colour lens: x along the view, y to the image's left, z to its top."""
        return f"{self.name}_link"

    @property
    def optical_frame(self) -> str:
        return f"{self.name}_color_optical_frame"
