"""Finds missing parts of a bag, from its metadata.yaml or from gaps in its file numbers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from rumex_perception.documents import read_yaml
from rumex_perception.errors import RumexError
from rumex_perception.recordings.bag.signatures import BAG_NAME, METADATA_FILE


def missing_parts(location: Path, files: Sequence[Path], messages: int) -> list[str]:
    """A warning for each part of the recording that is missing."""
    try:
        return _compare_with_metadata(location, files, messages) or _gaps_in_numbering(files)
    except RumexError as error:
        return [f"{error} The bag is read without it.", *_gaps_in_numbering(files)]


def _compare_with_metadata(folder: Path, files: Sequence[Path], messages: int) -> list[str]:
    if not (folder / METADATA_FILE).is_file():
        return []
    try:
        information = read_yaml(folder / METADATA_FILE)["rosbag2_bagfile_information"]
        names = [Path(name).name for name in information["relative_file_paths"]]
        expected = int(information["message_count"])
    except (KeyError, TypeError, ValueError, OverflowError):
        return []  # a recorder that crashed may leave an incomplete metadata.yaml
    if messages >= expected:
        return []
    present = {path.name.removesuffix(".zstd") for path in files}
    absent = [name for name in names if name.removesuffix(".zstd") not in present]
    cause = f" Not in the folder: {', '.join(absent)}." if absent else ""
    return [f"{folder} holds {messages} of the {expected} messages that were recorded.{cause}"]


def _gaps_in_numbering(files: Sequence[Path]) -> list[str]:
    names = [name for path in files if (name := BAG_NAME.fullmatch(path.name)) and name["part"]]
    warnings = []
    for before, after in pairwise(names):
        first, last = int(before["part"]) + 1, int(after["part"]) - 1
        if first <= last:
            span = f"{first}" if first == last else f"{first} to _{last}"
            warnings.append(
                f"{files[0].parent} lacks {before['stem']}_{span}.{before['kind']}, "
                "so the middle of that recording is missing."
            )
    return warnings
