"""Finds the photos, videos and bags among files and folders."""

from __future__ import annotations

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rumex_perception.errors import RumexError
from rumex_perception.imaging.photos import BadImage, has_photo_suffix, open_picture
from rumex_perception.imaging.provenance import mark_of
from rumex_perception.recordings.bag.signatures import BAG_NAME, METADATA_FILE, is_bag
from rumex_perception.recordings.video.containers import is_video_name, video_mark

logger = logging.getLogger(__name__)

# Labels, logs and other files that are clearly not recordings. They are skipped without a warning.
_SIDECAR_FILES = re.compile(
    r".*\.(ya?ml|jsonl?|geojson|xml|txt|md|html|csv|log|ini|onnx|safetensors|db3-\w+)"
    r"|licen[cs]e|readme|thumbs\.db",
    re.IGNORECASE | re.DOTALL,
)


class Found(NamedTuple):
    location: Path  # a file, or the folder of a bag
    bag_files: tuple[Path, ...] = ()  # empty for a photo or a video
    mark: str | None = None  # the provenance mark, if rumex wrote this picture or video

    @property
    def files(self) -> list[Path]:
        """Every file that may be opened to read this input."""
        if not self.bag_files:
            return [self.location]
        journals = [Path(f"{p}-{kind}") for p in self.bag_files for kind in ("wal", "journal")]
        return [*self.bag_files, *journals, self.bag_files[0].with_name(METADATA_FILE)]


def discover(path: Path) -> list[Found]:
    """The photos, videos and bags at `path`. Other files of a folder are counted in a warning."""
    if not path.exists():
        raise RumexError(f"{path} does not exist. Give bags, videos, photos or their folders.")
    if not path.is_dir():
        return [_named_file(path)]
    unread: list[Path] = []
    found = list(_search(path, unread, set()))
    remark = ""
    if unread:
        kinds = ", ".join(sorted({file.suffix.lower() or "no ending" for file in unread})[:8])
        remark = (
            f" {len(unread)} files ({kinds}) are not pictures that can be read, such as "
            f"{unread[0]}. Convert any photos among them to JPEG or PNG, and videos to MP4."
        )
    if not found:
        raise RumexError(f"{path} holds no photos, videos, or .mcap, .db3 or .bag files.{remark}")
    if remark:
        logger.warning("Left out:%s", remark)
    return found


def _named_file(path: Path) -> Found:
    if not path.is_file():
        raise RumexError(f"{path} is not an ordinary file. Save the recording to disk first.")
    if path.name == METADATA_FILE:
        raise RumexError(f"{path} only describes a bag. Give its folder, {path.parent}.")
    if is_bag(path) or BAG_NAME.fullmatch(path.name):
        return Found(path, (path,))
    if is_video_name(path):
        return Found(path, mark=video_mark(path))
    with open_picture(path, str(path)):  # refuses a wrong or huge file before any work begins
        return Found(path, mark=mark_of(path))


def _search(folder: Path, unread: list[Path], seen: set[Path]) -> Iterator[Found]:
    if folder.resolve() in seen:  # a symbolic link has led back to a folder above
        return
    seen.add(folder.resolve())
    visible = (
        path for path in folder.iterdir() if path.name[0] != "." and path.name != "lost+found"
    )
    entries = sorted(visible, key=_natural_order)
    yield from _bags(folder, [path for path in entries if path.is_file()])
    for path in entries:
        if (path / "survey.html").is_file():  # the folder is an output of `rumex survey`
            continue
        if path.is_dir():
            yield from _search(path, unread, seen)
        elif BAG_NAME.fullmatch(path.name) or _SIDECAR_FILES.fullmatch(path.name):
            continue
        elif path.is_file() and is_video_name(path):
            yield Found(path, mark=video_mark(path))
        elif path.is_file() and _is_photo(path):
            yield Found(path, mark=mark_of(path))
        else:
            unread.append(path)


def _is_photo(path: Path) -> bool:
    if has_photo_suffix(path):
        return True
    try:
        with open_picture(path, str(path)) as picture:
            return picture.format != "TIFF"  # a camera raw file is a TIFF with a small preview
    except BadImage:
        return False


def _bags(folder: Path, files: list[Path]) -> Iterator[Found]:
    """Groups files into bags: name_0, name_1 and so on are the parts of one split bag."""
    parts: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for path in files:
        match = BAG_NAME.fullmatch(path.name)
        # Playing a compressed bag leaves the unpacked file beside the packed one.
        if match and not (match["packed"] and path.with_suffix("").is_file()):
            parts[match["stem"], match["kind"]].append(path)
    for paths in parts.values():
        owns_folder = len(parts) == 1 and (len(paths) > 1 or (folder / METADATA_FILE).exists())
        yield Found(folder if owns_folder else paths[0], tuple(paths))


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    """A sort key that compares numbers by value, so that 2 comes before 10."""
    pieces = re.split(r"(\d+)", path.name.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path.name
