"""Plants that the robot has left behind, kept so that they get their ids back."""

from collections import OrderedDict
from itertools import product
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.poses import transform_points

CAPACITY = 100_000
_CELL = 2.0  # metres
_LARGEST_CORRECTION = 1.0  # metres; a longer jump is a reset of the frame
_SEARCH = 0.5  # metres around a place
_KEPT_CREDIT, _DISTRUST = 0.85, 6.0

_Cell = tuple[int, int, int]  # the hypothesis, and the column and row of its grid


class PlantMemory:
    """Records with an `id` and a `position`, in a grid, so a search costs the same however many.

    A small jump of the pose either corrects drift, and old plants are then where they were, or
    moves the whole frame, and them with it. Nothing tells which, so each plant is filed under both.
    """

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._dtype = np.dtype([("track", dtype), ("places", float, (2, 3))])
        # Bytes and tuples, so that the garbage collector has nothing to walk through.
        self._records: OrderedDict[int, bytes] = OrderedDict()
        self._grid: dict[_Cell, tuple[int, ...]] = {}
        self._grids_from_fixed: Floats = np.stack([np.eye(4)] * 2)
        self._credit = np.zeros(2)  # how often each hypothesis has lately found a plant again

    def follow(self, jump: Floats, position: Floats) -> None:
        """`position` is the robot's, where the jump's size is taken."""
        is_reset = np.linalg.norm(transform_points(jump, position) - position) > _LARGEST_CORRECTION
        moving = self._grids_from_fixed[0 if is_reset else 1 :]
        moving[:] = moving @ np.linalg.inv(jump)

    def add(self, track: Any) -> None:
        """In place of any record with its id."""
        name, places = int(track["id"]), self._places(track["position"])
        if name in self._records:
            self._remove(name)
        self._records[name] = np.array((track, places), self._dtype).tobytes()
        for cell in _cells(places, 0):
            self._grid[cell] = (*self._grid.get(cell, ()), name)
        if len(self._records) > CAPACITY:
            self._remove(next(iter(self._records)))

    def _remove(self, name: int) -> None:
        (record,) = np.frombuffer(self._records.pop(name), self._dtype)
        for cell in _cells(record["places"], 0):
            if others := tuple(other for other in self._grid.pop(cell) if other != name):
                self._grid[cell] = others

    def near(self, position: Floats) -> tuple[Any, Floats]:
        """The tracks around a place, and N x 2 x 3 offsets from it, one for each hypothesis."""
        places = self._places(position)
        names = {name for cell in _cells(places, _SEARCH) for name in self._grid.get(cell, ())}
        records = np.frombuffer(b"".join(map(self._records.__getitem__, names)), self._dtype)
        offsets = (records["places"] - places)[:, :, None] @ self._grids_from_fixed[:, :3, :3]
        return records["track"], offsets[:, :, 0]

    def recognise(self, distances: Floats, gate: float) -> int | None:
        """Which of `near`'s tracks a plant is, by N x 2 squared Mahalanobis distances.

        The wrong hypothesis lands on a neighbour by chance, so the poorer record must fit better.
        """
        weighed = distances * np.where(self._credit < self._credit.max() - 1, _DISTRUST, 1)
        if weighed.min() >= gate:
            return None
        row = int(weighed.min(axis=1).argmin())
        self._credit = _KEPT_CREDIT * self._credit + (distances[row] < gate)
        return row

    def tracks(self) -> Any:
        """All of them, moved with any reset since they were filed."""
        records = np.frombuffer(b"".join(self._records.values()), self._dtype)
        tracks, fixed_from_grid = records["track"].copy(), np.linalg.inv(self._grids_from_fixed[0])
        tracks["position"] = transform_points(fixed_from_grid, records["places"][:, 0])
        return tracks

    def _places(self, position: Floats) -> Floats:
        return self._grids_from_fixed[:, :3, :3] @ position + self._grids_from_fixed[:, :3, 3]


def _cells(places: Floats, margin: float) -> set[_Cell]:
    return {
        (hypothesis, int((x + across) // _CELL), int((y + along) // _CELL))
        for hypothesis, (x, y, _) in enumerate(places.tolist())
        for across, along in product({-margin, margin}, repeat=2)
    }
