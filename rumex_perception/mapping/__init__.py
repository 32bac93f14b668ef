"""Which plants are there, by all of a robot's cameras. Knows no pixels, pictures or ROS."""

from rumex_perception.mapping.dead_reckoning import OdometryReading, OpticalFlow
from rumex_perception.mapping.events import Confirmed, Ended, Event, Merged, PlantEstimate
from rumex_perception.mapping.landmark import Tracks
from rumex_perception.mapping.plant_map import PlantMap
from rumex_perception.mapping.settings import MapSettings
from rumex_perception.mapping.views import Observation, Sighting

__all__ = [
    "Confirmed",
    "Ended",
    "Event",
    "MapSettings",
    "Merged",
    "Observation",
    "OdometryReading",
    "OpticalFlow",
    "PlantEstimate",
    "PlantMap",
    "Sighting",
    "Tracks",
]
