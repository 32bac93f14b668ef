"""Parses the shapes in a "CVAT for images 1.1" file, without interpreting them."""

from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np

from rumex_perception.arrays import Floats, Size
from rumex_perception.errors import RumexError
from rumex_perception.formats.cvat import NO_DOCK
from rumex_perception.leaves import BASE, KEYPOINTS
from rumex_training.data.storage import StoredFile

_SHAPES = {"leaf_blade": ("polygon", "box"), "leaf_stem": ("polyline",), "root": ("points",)}
_PLANTS = {"dock": ("polygon", "box"), "other_weed": ("polygon", "box")}
_MAX_BYTES = 250 * 10**6


@dataclass(frozen=True)
class Shape:
    values: Floats  # points, M x 2; for a box, its xtl, ytl, xbr, ybr and rotation
    difficult: bool
    group: str  # CVAT's group_id, "0" for none


@dataclass(frozen=True)
class Annotation:
    name: str
    size: Size
    subset: str
    shapes: dict[str, list[Shape]]  # by XML tag, except that whole-plant shapes are keyed by label
    tagged_no_dock: bool
    faults: list[str]  # problems found; a faulty shape is left out of `shapes`


def read_annotations(file: StoredFile) -> list[Annotation] | None:
    """Returns one annotation per image, or None if the XML file is not CVAT's."""
    try:
        root = ElementTree.fromstring(file.read_bytes(_MAX_BYTES))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise RumexError(f"{file.path} is not valid XML ({error}). Export it again.") from None
    if root.tag != "annotations":
        return None
    if root.find("track") is not None:
        raise RumexError(f"{file.path} holds video tracks. Export it as 'CVAT for images 1.1'.")
    labels = {_label_of(shape) for shape in root.iterfind("image/*[@label]") if shape.tag != "tag"}
    if labels - {"root"} and not labels & {"leaf_blade", "leaf_stem", *_PLANTS}:
        raise RumexError(
            f"{file.path} has the labels {', '.join(sorted(labels))}. "
            "Name the blades leaf_blade and their polylines leaf_stem, or boxes around "
            "whole plants dock and other_weed."
        )
    return [_read_image(image) for image in root.iterfind("image")]


def place(point: Floats) -> str:
    """Formats a point for an error message."""
    return f"({point[0]:.0f}, {point[1]:.0f})"


def _label_of(shape: ElementTree.Element) -> str:
    return shape.get("label", "").strip().lower().replace(" ", "_")


def _read_image(image: ElementTree.Element) -> Annotation:
    shapes: dict[str, list[Shape]] = {tag: [] for tags in _SHAPES.values() for tag in tags}
    shapes |= {label: [] for label in _PLANTS}
    size, faults = (0, 0), []
    try:
        width, height = _numbers([image.get("width", ""), image.get("height", "")])
        size = round(width), round(height)
    except ValueError:
        faults.append("its width or height is not a number")
    for shape in image:
        if (label := _label_of(shape)) not in _SHAPES | _PLANTS:
            continue
        try:
            values = _read_values(shape, (_SHAPES | _PLANTS)[label])
            shapes[label if label in _PLANTS else shape.tag].append(
                Shape(values, _is_difficult(shape), shape.get("group_id", "0"))
            )
        except ValueError as error:
            faults.append(f"a {label} {shape.tag} {error}")
    no_dock = any(_label_of(tag) == NO_DOCK for tag in image.iterfind("tag"))
    if no_dock and any(drawn for kind, drawn in shapes.items() if kind != "other_weed"):
        faults.append(f"it is tagged {NO_DOCK}, yet has a dock's shapes; remove one or the other")
    name, subset = image.get("name", ""), image.get("subset", "")
    return Annotation(name, size, subset, shapes, no_dock, faults)


def _read_values(shape: ElementTree.Element, tags: tuple[str, ...]) -> Floats:
    if shape.tag not in tags:
        raise ValueError(f"must be drawn as {' or '.join(tags)}")
    if shape.tag == "box":
        sides = [shape.get(side, "") for side in ("xtl", "ytl", "xbr", "ybr")]
        box = _numbers([*sides, shape.get("rotation", "0")])
        if (box[2:4] < box[:2]).any():
            raise ValueError(f"at {place(box)} has a negative side")
        return box
    pairs = [pair.split(",") for pair in shape.get("points", "").strip("; ").split(";")]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("has points that are not written as x,y;x,y")
    points = _numbers([value for pair in pairs for value in pair]).reshape(-1, 2)
    if shape.tag == "polygon" and len(points) < 3:
        raise ValueError(f"at {place(points[0])} has fewer than 3 points")
    return _checked_polyline(points) if shape.tag == "polyline" else points


def _checked_polyline(points: Floats) -> Floats:
    if len(points) not in (KEYPOINTS, KEYPOINTS - BASE):
        raise ValueError(
            f"at {place(points[0])} has {len(points)} points; draw 8, or 5 if no stem is visible"
        )
    stem_is_padding = len(points) == KEYPOINTS and (points[:BASE] == points[BASE]).all()
    return points[BASE:] if stem_is_padding else points


def _numbers(texts: list[str]) -> Floats:
    try:
        values = np.array([float(text) for text in texts])
    except ValueError as error:
        raise ValueError(f"has a missing or unreadable number ({error})") from None
    if not (np.abs(values) < 1e7).all():
        raise ValueError("has a number that is out of range")
    return values


def _is_difficult(shape: ElementTree.Element) -> bool:
    for attribute in shape.iterfind("attribute"):
        if attribute.get("name", "").lower() == "difficult":
            value = (attribute.text or "").strip().lower()
            if value not in ("true", "yes", "1", "false", "no", "0", ""):
                raise ValueError(f"has difficult = '{attribute.text}'; make it true or false")
            return value in ("true", "yes", "1")
    return False
