"""Writes labels as "CVAT for images 1.1", which CVAT imports and `--source` reads."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rumex_perception.arrays import Bools, Floats, Size
from rumex_perception.errors import RumexError
from rumex_perception.files import new_file
from rumex_perception.leaves import BASE, Leaves

BLADE, STEM, ROOT, OTHER_WEED = "leaf_blade", "leaf_stem", "root", "other_weed"
NO_DOCK = "no_dock"
_SHAPES = {
    BLADE: "polygon",
    STEM: "polyline",
    ROOT: "points",
    OTHER_WEED: "polygon",
    NO_DOCK: "tag",
}
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, eq=False)
class CvatImage:
    name: str
    size: Size
    leaves: Leaves
    outlines: Sequence[Floats] | None = None  # one polygon per blade; by default the blade's box
    difficult: Sequence[bool] | Bools | None = None
    roots: Sequence[Floats] | Floats = ()
    other_weeds: Sequence[Floats] = ()  # one polygon per weed
    complete: bool = False  # every leaf is labelled, so a picture without any is tagged no_dock


@contextmanager
def cvat_writer(path: Path, *, overwrite: bool = False) -> Iterator[Callable[[CvatImage], object]]:
    """Yields a function that adds one image, so that a long recording is never held in memory."""
    ids = count()
    with new_file(path, overwrite) as draft, draft.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n')
        file.write("  <version>1.1</version>\n" + _text(_meta()))
        yield lambda image: file.write(_text(_image(image, next(ids))))
        file.write("</annotations>\n")


def _meta() -> Element:
    meta = Element("meta")
    labels = SubElement(SubElement(meta, "task"), "labels")
    for name, shape in _SHAPES.items():
        label = _with_fields(SubElement(labels, "label"), name=name, type=shape)
        attributes = SubElement(label, "attributes")
        if name == BLADE:
            _with_fields(
                SubElement(attributes, "attribute"),
                name="difficult",
                mutable="False",
                input_type="checkbox",
                default_value="false",
                values="false",
            )
    return meta


def _image(image: CvatImage, number: int) -> Element:
    if _NOT_XML.search(image.name):
        raise RumexError(f"XML can't hold the file name {image.name!a}. Rename the file.")
    width, height = map(str, image.size)
    element = Element("image", id=str(number), name=image.name, width=width, height=height)
    leaves = image.leaves
    outlines = leaves.corners if image.outlines is None else image.outlines
    difficult = [False] * len(leaves) if image.difficult is None else image.difficult
    rows = zip(outlines, leaves.keypoints, leaves.has_stem, difficult, strict=True)
    for group, (outline, keypoints, has_stem, is_difficult) in enumerate(rows, start=1):
        blade = _shape(element, BLADE, outline, group_id=str(group))
        if is_difficult:
            SubElement(blade, "attribute", name="difficult").text = "true"
        _shape(element, STEM, keypoints if has_stem else keypoints[BASE:], group_id=str(group))
    for root in image.roots:
        _shape(element, ROOT, [root])
    for outline in image.other_weeds:
        _shape(element, OTHER_WEED, outline)
    if image.complete and not len(leaves):
        SubElement(element, "tag", label=NO_DOCK, source="auto")
    return element


def _shape(image: Element, label: str, points: Iterable[Floats], **more: str) -> Element:
    text = ";".join(f"{x:.2f},{y:.2f}" for x, y in points)
    fields = {"label": label, "source": "auto", "occluded": "0", "points": text, "z_order": "0"}
    return SubElement(image, _SHAPES[label], fields | more)


def _with_fields(element: Element, **fields: str) -> Element:
    for tag, text in fields.items():
        SubElement(element, tag).text = text
    return element


def _text(element: Element) -> str:
    indent(element, level=1)
    return f"  {tostring(element, encoding='unicode')}\n"
