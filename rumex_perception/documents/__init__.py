"""Reads users' YAML and JSON files, refusing malformed, ambiguous or oversized ones."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from rumex_perception.errors import RumexError
from rumex_perception.files import protect_inputs

MAX_YAML_BYTES = 2 * 10**6
MAX_JSON_BYTES = 32 * 10**6


def read_yaml(path: Path, *, scalars_as_text: bool = False) -> Any:
    """With `scalars_as_text`, a serial number keeps its leading zeros and is not read as octal."""
    # PyYAML is slow to import, and few commands need it.
    from rumex_perception.documents.strict_yaml import parse_yaml

    return parse_yaml(_read(path, MAX_YAML_BYTES), path, scalars_as_text)


def read_json(path: Path) -> Any:
    return parse_json(_read(path, MAX_JSON_BYTES), str(path))


def parse_json(content: str | bytes, place: str) -> Any:
    """`place` is the file, or the file and line, that an error message names."""
    try:
        return json.loads(content, object_pairs_hook=_with_unique_keys)
    except UnicodeDecodeError:
        raise RumexError(f"{place} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise RumexError(f"{place} is not JSON that can be read: it nests too deeply.") from None
    except ValueError as error:
        raise RumexError(f"{place} is not JSON ({error}).") from None


def _read(path: Path, limit: int) -> bytes:
    protect_inputs([path])
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise RumexError(f"Can't read {path}: {error.strerror}.") from None
    if len(content) > limit:
        raise RumexError(f"{path} is over {limit // 10**6} MB. Check that it is the right file.")
    return content


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"{key:.60} is set twice")
        mapping[key] = value
    return mapping
