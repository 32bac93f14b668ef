"""The plants that the cameras have left behind, and that stay listed until the tool has passed."""

from itertools import compress

from rumex_perception.mapping.dead_reckoning import RobotState
from rumex_perception.mapping.landmark import Landmark, places_of
from rumex_perception.mapping.memory import is_sure
from rumex_perception.mapping.steps import length_of
from rumex_perception.mapping.views import View
from rumex_perception.poses import inverse, transform_points

_MARGIN = 0.25  # metres past the tool, for its size and the root's error
_RANGE = 10.0  # metres from the robot


class ToolQueue:
    def __init__(self) -> None:
        self.landmarks: list[Landmark] = []

    def add(self, landmark: Landmark) -> None:
        self.landmarks.append(landmark)

    def discard(self, plant_id: int) -> None:
        self.landmarks = [each for each in self.landmarks if each.id != plant_id]

    def drop_passed(self, state: RobotState, tool_x: float) -> None:
        """`tool_x` is the tool's position along the robot."""
        base_from_map = inverse(state.map_from_base)
        for landmark in self.landmarks:
            offset = transform_points(base_from_map, landmark.root.position)
            if offset[0] < tool_x - _MARGIN or length_of(offset) > _RANGE:
                self.discard(landmark.id)

    def drop_superseded(self, view: View) -> None:
        """Drops the plants that drift has made vague, where a camera now sees the ground itself."""
        for landmark in compress(self.landmarks, view.shows(places_of(self.landmarks))):
            root = landmark.root
            if not is_sure(view.state.drift.covariance_since(root.drift, root.position)):
                self.discard(landmark.id)
