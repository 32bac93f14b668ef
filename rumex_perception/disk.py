import shutil
from pathlib import Path

from rumex_perception.errors import RumexError


def require_room(folder: Path, keep_free_gb: float) -> None:
    """`folder` need not exist yet."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    free_gb = shutil.disk_usage(existing).free / 1e9
    if free_gb < keep_free_gb:
        raise RumexError(
            f"Recording stops: the disk of {folder} has {free_gb:.1f} GB free, and keep_free_gb is "
            f"{keep_free_gb:g}. What was recorded is kept. Make room, or record to another disk."
        )
