"""The plants around one robot, each with a lasting id."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress, count

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.mapping.association import associate
from rumex_perception.mapping.dead_reckoning import (
    DeadReckoning,
    OdometryReading,
    OpticalFlow,
    RobotState,
)
from rumex_perception.mapping.events import Confirmed, Ended, Event, Merged, PlantEstimate
from rumex_perception.mapping.landmark import (
    Landmark,
    RootEstimate,
    Tracks,
    estimate_roots,
    places_of,
)
from rumex_perception.mapping.memory import PlantMemory
from rumex_perception.mapping.settings import MapSettings
from rumex_perception.mapping.species import SpeciesEvidence
from rumex_perception.mapping.steps import ground_shift, length_of
from rumex_perception.mapping.tool_queue import ToolQueue
from rumex_perception.mapping.views import Observation, Sighting, View, ViewPool
from rumex_perception.poses import inverse
from rumex_perception.rosettes import PlantModel, Rosettes, find_rosettes

_VIEW_WEIGHT = (0.001, 0.5)  # the least and the most; no single frame confirms a plant
_GOOD_FIT = 1.0  # a squared Mahalanobis distance
_RECALL_EVERY = 4  # sightings, since searching the memory is slow
_WORTH_A_LOOK = 0.3  # of the threshold: the least probability of a plant that is looked at
_LEAF_REACH = 0.3  # metres outside a view from which a plant's leaves may reach into it
_LEFT_BEHIND = 0.8  # metres driven since a plant was last in view


class PlantMap:
    """Any number of cameras may feed one map, but only one at a time."""

    def __init__(
        self, settings: MapSettings | None = None, model: PlantModel | None = None
    ) -> None:
        self.settings, self._model = settings or MapSettings(), model or PlantModel()
        self.awaits_looks = False  # if True, no plant is listed before its first second look
        self.camera_count = 0
        self.resets = 0
        self._ids = count()
        self._listeners: list[Callable[[Event], None]] = []
        self._in_sight: list[Landmark] = []
        self.reset()

    def add_camera(self) -> int:
        """Returns the number that the new camera passes to `move` and `observe`."""
        self.camera_count += 1
        return self.camera_count - 1

    def subscribe(self, listener: Callable[[Event], None]) -> None:
        self._listeners.append(listener)

    def reset(self) -> None:
        """Ends every plant and forgets it, as at the end of a drive. Ids are never used again."""
        for landmark in self._in_sight:
            self._announce_end(landmark)
        self.odometry, self._pool, self._memory = DeadReckoning(), ViewPool(), PlantMemory()
        self._in_sight, self._tool_queue = [], ToolQueue()
        self._camera_x: dict[int, float] = {}
        self.resets += 1

    def move(self, camera: int, reading: OdometryReading, flow: OpticalFlow) -> RobotState:
        """Follows the robot to a frame, whether or not that frame shows anything."""
        state = self.odometry.update(camera, reading, flow, self.settings.odometry_drift)
        self._camera_x[camera] = reading.camera_position[0]
        lost = self.odometry.lost
        for landmark in self._in_sight[:]:
            if lost or state.distance - landmark.last_in_view > _LEFT_BEHIND:
                self._end(landmark)
        if lost:
            self._pool, self._tool_queue = ViewPool(), ToolQueue()
        tool_x = min(self._camera_x.values()) - self.settings.tool_distance
        self._tool_queue.drop_passed(state, tool_x)
        return state

    def observe(
        self, camera: int, observation: Observation, state: RobotState, seconds: float
    ) -> dict[int, Sighting]:
        """Adds a frame's votes. `seconds` have passed since that camera's last frame.

        Returns the frame's sightings, by id.
        """
        view = self._view_of(camera, observation, state, seconds)
        self._pool = pool = self._pool.with_view(view)
        self._tool_queue.drop_superseded(view)
        if not self._in_sight and not len(observation.votes):
            return {}

        rosettes = find_rosettes(pool.votes, pool.vote_weights, self._seeds(view), self._model)
        return self._update(self._associate(rosettes, view), rosettes, view)

    def wants_look(self, plant_id: int, quality: float) -> bool:
        """Whether to take a second look at this plant, in a view of this quality."""
        return any(
            each.id == plant_id
            and each.root.probability() > _WORTH_A_LOOK * self.settings.least_probability
            and each.species.wants_look(quality, each.sightings)
            for each in self._in_sight
        )

    def add_look(self, plant_id: int, log_odds: float, quality: float) -> None:
        """Adds what a second look said. It is dropped if that id has ended since."""
        for landmark in self._in_sight:
            if landmark.id == plant_id:
                landmark.species += SpeciesEvidence(
                    1, log_odds, quality, quality, landmark.sightings
                )

    def listed(self, state: RobotState) -> Tracks:
        """The plants near the robot whose probability is above the threshold."""
        threshold, robot = self.settings.least_probability, state.map_from_base[:3, 3]
        near = self._tool_queue.landmarks + self._in_sight
        plants = [each for each in near if each.is_listed(threshold)]
        if len(plants) > self.settings.max_plants:
            plants.sort(key=lambda each: length_of(each.root.position - robot))
        return Tracks.of(plants[: self.settings.max_plants], state)

    def _view_of(
        self, camera: int, observation: Observation, state: RobotState, seconds: float
    ) -> View:
        settings = self.settings
        shift = ground_shift(self.odometry.velocity, state.reading.camera_position)[:3]
        per_second = max(1 / settings.confirm_time, length_of(shift) / settings.confirm_distance)
        # A stamp that is off moves every vote along the direction of travel.
        smear = settings.stamp_error * state.map_from_base[:3, :3] @ shift
        observation = observation.transformed(inverse(state.fixed_from_map))
        observation = replace(observation, error=observation.error + np.outer(smear, smear))
        return View(camera, observation, state, float(np.clip(per_second * seconds, *_VIEW_WEIGHT)))

    def _seeds(self, view: View) -> Floats:
        """The known roots, and the new votes that none of those fits well."""
        known = places_of(self._in_sight)
        votes = view.observation.votes
        fits_none = (votes.squared_mahalanobis(known) > _GOOD_FIT).all(axis=0)
        return np.vstack([known, votes.place[fits_none]])

    def _associate(self, rosettes: Rosettes, view: View) -> dict[int, Landmark]:
        """Pairs rosettes with landmarks. A landmark left over was a duplicate, or no plant."""
        pairs = _pair(self._in_sight, rosettes)
        landmarks = {row: landmark for landmark, row in pairs.items()}
        reconsidered = compress(self._in_sight, view.shows(places_of(self._in_sight), _LEAF_REACH))
        left_over = [each for each in reconsidered if each not in pairs]
        duplicates = _pair([each for each in left_over if each.confirmed], rosettes)
        for duplicate, row in duplicates.items():
            if not (duplicate.recognised and landmarks[row].recognised):
                landmarks[row] = self._merge(duplicate, landmarks[row])
        for landmark in left_over:
            if landmark not in landmarks.values():
                landmark.root = replace(landmark.root, rosette_log_odds=-np.inf)
                if landmark in self._in_sight and not landmark.confirmed:
                    self._end(landmark)
        return landmarks

    def _update(
        self, landmarks: dict[int, Landmark], rosettes: Rosettes, view: View
    ) -> dict[int, Sighting]:
        """Estimates the rosettes that the view adds to again, and gives new ones a landmark."""
        pool, observation = self._pool, view.observation
        new_votes = rosettes.members[:, len(pool.votes) - len(observation.votes) :]
        visibility = pool.visibility(rosettes.root)
        has_votes, in_view = new_votes.sum(axis=1) > 0, visibility[:, -1] > 0
        rows = [r for r in range(len(rosettes)) if has_votes[r] or (in_view[r] and r in landmarks)]
        roots = estimate_roots(rosettes[rows], pool, visibility[rows], self._model) if rows else []

        sightings = {}
        for row, root in zip(rows, roots, strict=True):
            landmark = landmarks.get(row) or self._spawn(root, view.state)
            landmark.root, landmark.last_in_view = root, view.state.distance
            if has_votes[row] and in_view[row]:
                self._sight(landmark, view)
            if has_votes[row]:
                sightings[landmark.id] = observation.sighting(new_votes[row])
        return sightings

    def _merge(self, one: Landmark, other: Landmark) -> Landmark:
        """Merges duplicate landmarks, keeping the older of their listed ids."""
        survivor, ended = sorted((one, other), key=lambda each: (not each.confirmed, each.id))
        survivor.root, survivor.last_in_view = other.root, other.last_in_view
        survivor.first_seen = min(one.first_seen, other.first_seen)
        survivor.species = one.species + other.species
        self._in_sight.remove(ended)
        self._emit(Merged(ended.id, survivor.id))
        return survivor

    def _spawn(self, root: RootEstimate, state: RobotState) -> Landmark:
        landmark = Landmark(next(self._ids), root, state.reading.stamp, state, state.distance)
        self._in_sight.append(landmark)
        return landmark

    def _sight(self, landmark: Landmark, view: View) -> None:
        """Counts a sighting, which may confirm the landmark."""
        landmark.sightings += 1
        landmark.last_seen = view.state
        is_likely = landmark.probability > self.settings.least_probability
        confirmable = is_likely and self._is_seen_enough(landmark)
        if confirmable and (not landmark.confirmed or landmark.sightings % _RECALL_EVERY == 0):
            self._recall(landmark, by_constellation=not landmark.confirmed)
        if confirmable and not landmark.confirmed:
            landmark.confirmed = True
            self._emit(Confirmed(landmark.id, PlantEstimate.of(landmark)))

    def _is_seen_enough(self, landmark: Landmark) -> bool:
        return (
            round(landmark.root.sighted_weight, 3) >= 1
            and landmark.sightings >= self.settings.confirm_sightings
            and (landmark.species.looks > 0 or not self.awaits_looks)
        )

    def _recall(self, landmark: Landmark, by_constellation: bool) -> None:
        """Gives a landmark the id that it had on an earlier pass, if it can be recognised."""
        if landmark.recognised:
            return
        threshold = self.settings.least_probability
        taken = {each.id for each in self._in_sight if each.is_listed(threshold)}
        old_id = self._memory.recognise(landmark, taken)
        if old_id is None and by_constellation:
            old_id = self._memory.recognise_constellation(landmark, taken)
        if old_id is None:
            return
        for stray in self._in_sight:
            if stray.id == old_id:  # some stray leaves took the id before the plant came into view
                self._announce_end(stray)
                stray.id, stray.confirmed, stray.recognised = next(self._ids), False, False
        self._emit(Merged(landmark.id, old_id))
        landmark.id, landmark.recognised = old_id, True
        self._tool_queue.discard(old_id)

    def _end(self, landmark: Landmark) -> None:
        if landmark.is_listed(self.settings.least_probability):
            self._recall(landmark, by_constellation=True)
            self._memory.add(landmark)
            self._tool_queue.add(landmark)
        self._in_sight.remove(landmark)
        self._announce_end(landmark)

    def _announce_end(self, landmark: Landmark) -> None:
        if landmark.is_listed(self.settings.least_probability):
            self._emit(Ended(landmark.id, PlantEstimate.of(landmark)))
        elif landmark.species.looks and landmark.probability > 0 and self._is_seen_enough(landmark):
            self._emit(Ended(landmark.id, None, near_miss=PlantEstimate.of(landmark)))
        else:
            self._emit(Ended(landmark.id, None))

    def _emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)


def _pair(landmarks: Sequence[Landmark], rosettes: Rosettes) -> dict[Landmark, int]:
    """The surer of a pair sets its gate, so a vague rosette can't draw an id from its plant."""
    own = np.reshape([each.root.covariance[:2, :2] for each in landmarks], (-1, 1, 2, 2))
    is_surer = np.linalg.det(own) < np.linalg.det(rosettes.covariance)
    covariances = 2 * np.where(is_surer[..., None, None], own, rosettes.covariance)
    pairs = associate(places_of(landmarks)[:, None] - rosettes.root, covariances)
    return {landmarks[index]: row for index, row in pairs.items()}
