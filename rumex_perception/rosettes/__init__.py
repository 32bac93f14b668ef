"""Which leaves belong to one plant, and where its root is. Works in pixels and in metres alike."""

from rumex_perception.rosettes.grouping import Rosettes, find_rosettes
from rumex_perception.rosettes.plant_model import PlantModel
from rumex_perception.rosettes.pooling import pooled
from rumex_perception.rosettes.votes import Votes

__all__ = ["PlantModel", "Rosettes", "Votes", "find_rosettes", "pooled"]
