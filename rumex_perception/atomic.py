"""Small files that even a power cut leaves either old or new."""

import os
from pathlib import Path

from rumex_perception.outputs import new_file


def write_atomically(path: Path, content: bytes) -> None:
    with new_file(path, overwrite=True) as draft, draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
