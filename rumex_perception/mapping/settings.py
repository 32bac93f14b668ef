"""The plant map's share of the detector node's parameters."""

from pydantic import BaseModel, Field

_EVEN_ODDS = 0.5


class MapSettings(BaseModel, frozen=True, allow_inf_nan=False):
    threshold: float = Field(
        default=-1.0,
        ge=-1,
        le=1,
        description="Lowest score of a leaf and of a listed plant; negative is the model's own",
    )
    tool_distance: float = Field(
        default=1.5, ge=0, le=8, description="Metres from the rearmost camera back to the tool"
    )
    confirm_time: float = Field(
        default=0.5, ge=0.01, le=10, description="Seconds of sightings that confirm a plant"
    )
    confirm_distance: float = Field(
        default=0.1, ge=0.01, le=2, description="Metres driven with sightings that do the same"
    )
    confirm_sightings: int = Field(
        default=2, ge=1, le=100, description="Fewest sightings of a confirmed plant"
    )
    max_plants: int = Field(
        default=100, ge=1, le=1000, description="Most plants listed; the farthest go first"
    )
    odometry_drift: float = Field(
        default=0.03,
        ge=0,
        le=1,
        description="Standard deviation of odometry, as a share of distances and turns",
    )
    stamp_error: float = Field(
        default=0.03,
        ge=0,
        le=1,
        description="Standard deviation of the image's stamp from odometry's clock, in s",
    )

    @property
    def least_probability(self) -> float:
        """A map that was given no threshold lists the plants that are more likely than not."""
        return _EVEN_ODDS if self.threshold < 0 else self.threshold
