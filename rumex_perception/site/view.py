"""What a site's cameras will see of the ground, worked out from their mounts alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rumex_perception.inference.activation import active_model
from rumex_perception.inference.model import Model
from rumex_perception.localization import CameraModel, FrameGeometry
from rumex_perception.site.cameras import SiteCamera
from rumex_perception.site.settings import DetectorSettings

_FIELD_OF_VIEW = 70  # degrees across an L515's colour image
_SMALLEST_LEAF = 50  # pixels of the network's input; shorter leaves begin to be missed
_STRIP = "footprint, left (m)"


def describe_view(cameras: Sequence[SiteCamera], settings: DetectorSettings) -> dict[str, Any]:
    """One camera's view, or each of several and how their strips fit. Empty without a mount."""
    mounted = [camera for camera in cameras if camera.mount]
    if not mounted:
        return {}
    model = Model.open(settings.model_location or active_model())
    views = {camera.name: _camera_view(camera, model, settings) for camera in mounted}
    if len(cameras) == 1:
        return views[cameras[0].name]
    unknown = "It has no `mount`, so the figures below leave it out"
    return {
        "cameras": {camera.name: views.get(camera.name, unknown) for camera in cameras},
        **_describe_strips({name: view[_STRIP] for name, view in views.items()}),
    }


def _camera_view(camera: SiteCamera, model: Model, settings: DetectorSettings) -> dict[str, Any]:
    extrinsics = camera.extrinsics(settings.base_height)
    assert extrinsics is not None
    width, height = size = camera.camera.width, camera.camera.height
    focal = width / 2 / np.tan(np.radians(_FIELD_OF_VIEW / 2))
    intrinsics = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    window = (settings.region or model.info.region).within(np.empty((height, width, 0)))
    frame = FrameGeometry(
        0, CameraModel(size, intrinsics, np.zeros(4)), extrinsics, np.eye(4), window
    )

    middle_pixel = window[:2] + np.divide(window[2:], 2)
    one_pixel_steps = np.array([[0, 0], [1, 0], [0, 1]])
    centre, *neighbours = frame.on_ground(middle_pixel + one_pixel_steps)
    mm_per_pixel = 1000 * float(np.linalg.norm(neighbours - centre, axis=1).max())
    mm_per_model_pixel = mm_per_pixel / model.info.letterbox(window).scale
    forward, left, _ = frame.footprint.T.tolist()
    return {
        "assumes": f"{width}x{height} pixels and {_FIELD_OF_VIEW} degrees across, as on an L515",
        "height (m)": round(extrinsics.height, 3),
        "footprint, forward (m)": [round(min(forward), 2), round(max(forward), 2)],
        _STRIP: [round(min(left), 2), round(max(left), 2)],
        "mm per pixel": round(mm_per_pixel, 2),
        "mm per pixel of the model": round(mm_per_model_pixel, 2),
        "smallest leaf (mm)": round(_SMALLEST_LEAF * mm_per_model_pixel, 0),
    }


def _describe_strips(strips: Mapping[str, Sequence[float]]) -> dict[str, Any]:
    """A strip is the ground that a camera sweeps on a straight drive, as (right, left) in y."""
    previous, *others = sorted(strips, key=lambda name: -strips[name][1])  # from left to right
    covered_to, left_edge = strips[previous]
    seams = []
    for name in others:
        right, left = strips[name]
        overlap = round(left - max(right, covered_to), 2)
        kind = "overlap (m)" if overlap >= 0 else "gap (m)"
        seams.append({"between": f"{previous} and {name}", kind: abs(overlap)})
        if right < covered_to:  # otherwise this strip lies wholly inside the previous one
            previous, covered_to = name, right
    return {"total width (m)": round(left_edge - covered_to, 2), "neighbouring strips": seams}
