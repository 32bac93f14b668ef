"""Runs a Localizer for each camera over the frames of a drive."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rumex_perception.arrays import Floats, Raster, RgbImage
from rumex_perception.imaging.region import Region
from rumex_perception.localization import (
    CameraModel,
    Depth,
    Extrinsics,
    FrameGeometry,
    Localization,
    Localizer,
    LocalizerSettings,
)
from rumex_perception.localization.looks import due_looks, take_looks
from rumex_perception.mapping import PlantMap
from rumex_perception.plants import Plant, find_plants
from rumex_perception.species.second_look import SecondLook
from rumex_training.synthesis.drive.frames import SimulatedFrame, frames_of
from rumex_training.synthesis.drive.route import BASE_HEIGHT
from rumex_training.synthesis.drive.simulation import SimulatedDrive

FrameAndResult = tuple[SimulatedFrame, Localization]
# A frame, and the position and covariance of each plant that was listed for it, by id.
Report = tuple[SimulatedFrame, dict[Any, tuple[Floats, Floats]]]


def localizers_for(
    drive: SimulatedDrive, settings: LocalizerSettings | None = None
) -> list[Localizer]:
    """One for each camera, all with the same plant map."""
    plant_map = PlantMap()
    return [Localizer(settings, plant_map) for _ in drive.cameras]


def localize(
    drive: SimulatedDrive,
    frames: Sequence[SimulatedFrame] | None = None,
    localizers: Sequence[Localizer] | None = None,
    plants: Callable[[SimulatedFrame], Iterable[Plant]] | None = None,
    depth: Callable[[SimulatedFrame], Raster] | None = None,
    picture: Callable[[SimulatedFrame], RgbImage] | None = None,
    second_look: SecondLook | None = None,
) -> Iterator[FrameAndResult]:
    """`localizers` are in the order of the cameras. Plants and depth default to the true leaves."""
    localizers = localizers or localizers_for(drive)
    by_camera = {
        camera.name: (localizer, CameraModel.from_info(camera.info))
        for camera, localizer in zip(drive.cameras, localizers, strict=True)
    }
    plants = plants or (lambda frame: find_plants(frame.leaves(drive)))
    depth = depth or (lambda frame: drive.depth_image(frame.time, frame.camera))
    picture = picture or (lambda frame: frame.picture(drive))
    for frame in frames_of(drive) if frames is None else frames:
        (localizer, camera_model), image = by_camera[frame.camera.name], picture(frame)
        geometry = FrameGeometry(
            frame.stamp,
            camera_model,
            Extrinsics(frame.mount, BASE_HEIGHT),
            frame.pose,
            Region().within(image),
            Depth(frame.depth(depth(frame)), unit=0.001) if frame.camera.depth else None,
            frame.odometry,
        )
        if second_look:
            yield frame, with_looks(localizer, second_look, list(plants(frame)), geometry, image)
        else:
            yield frame, localizer.update(plants(frame), geometry, image)


def with_looks(
    localizer: Localizer,
    second_look: SecondLook,
    rosettes: Sequence[Plant],
    frame: FrameGeometry,
    image: RgbImage,
) -> Localization:
    """Takes a frame's first look to the map, and then the second looks that are due."""
    localizer.plant_map.awaits_looks = True
    result = localizer.update(rosettes, frame, image)
    due = due_looks(localizer.plant_map, result.associations, rosettes, frame.window)
    take_looks(second_look, localizer.plant_map, due, lambda: image)
    return result


def follow(*arguments: Any, **options: Any) -> list[FrameAndResult]:
    """Runs `localize` to the end of the drive."""
    return list(localize(*arguments, **options))


def reports_of(results: Iterable[FrameAndResult]) -> list[Report]:
    """Leaves out the frames that gave no list of plants."""
    return [
        (frame, dict(zip(t.id.tolist(), zip(t.position, t.covariance, strict=True), strict=True)))
        for frame, result in results
        if (t := result.tracks) is not None
    ]
