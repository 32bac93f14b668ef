from pydantic import BaseModel, Field

LIVE_SETTINGS = ("exposure_ms", "white_balance")  # the rest take a restart


class CameraSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    serial: str = Field("", description="Which camera to open; empty takes the first")
    recording: str = Field("", description="An SDK recording to play in a loop instead")
    width: int = Field(1280, ge=1, le=8192, description="Of the colour image, in pixels")
    height: int = Field(720, ge=1, le=8192, description="Of the colour image, in pixels")
    fps: int = Field(30, ge=1, le=300, description="Colour frames a second")
    depth: bool = Field(True, description="Whether to stream depth")
    exposure_ms: float = Field(0.0, ge=0, le=1000, description="Fixed exposure; 0 is automatic")
    white_balance: int = Field(0, ge=0, le=10000, description="In kelvin; 0 is automatic")
