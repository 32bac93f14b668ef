"""The localizer's share of the detector node's parameters."""

from pydantic import Field

from rumex_perception.mapping import MapSettings


class LocalizerSettings(MapSettings, frozen=True):
    look_rate: float = Field(
        default=10.0, ge=1, le=300, description="Most frames a second in which roots are measured"
    )
    mount_tolerance: float = Field(
        default=0.08, ge=0, le=5, description="Metres by which depth and the mount may disagree"
    )
