"""Downloads the published data set and weights into the user's data folder.

No checksums are published, so a download is validated by reading it, and gets its final name only
after that.
"""

import errno
import logging
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from rumex_perception.console import track
from rumex_perception.errors import RumexError
from rumex_perception.files import new_folder
from rumex_perception.folders import data_folder
from rumex_perception.imaging.photos import BadImage
from rumex_perception.scratch import scratch_folder
from rumex_training.data.cvat.label_files import SOURCE_DOMAIN
from rumex_training.data.datasets import Dataset, read_source

logger = logging.getLogger(__name__)

DATASET_URL = "https://data.dtu.dk/ndownloader/files/41521812"
WEIGHTS_URL = "https://data.dtu.dk/ndownloader/files/44611330"


def dataset_folder() -> Path:
    return data_folder() / "RumexLeaves"


def weights_folder() -> Path:
    return data_folder() / "models" / "published"


def fetched_source() -> Path | None:
    """RumexLeaves' iNaturalist part, once it has been fetched."""
    folder = dataset_folder() / SOURCE_DOMAIN
    return folder if folder.is_dir() else None


def fetch_dataset(url: str) -> None:
    with new_folder(dataset_folder()) as draft, download(url, "RumexLeaves.zip") as archive:
        unpacked = archive.with_name("unpacked")
        _unpack(archive, unpacked, url)
        labels = min(unpacked.rglob(f"{SOURCE_DOMAIN}/annotations*.xml"), default=None)
        if labels is None:
            raise RumexError(
                f"The zip from {url} has no {SOURCE_DOMAIN} labels. Check the address."
            )
        for part in list(labels.parent.parent.iterdir()):
            part.rename(draft / part.name)
        try:
            _remove_unreadable_images(draft)
            read_source(draft / SOURCE_DOMAIN)
        except RumexError as error:
            cause = str(error).replace(str(draft), draft.name)
            raise RumexError(
                f"The zip from {url} can't be used, so nothing was kept. {cause}"
            ) from None


def _remove_unreadable_images(folder: Path) -> None:
    """Deletes undecodable images: training skips a missing file, but stops at a truncated one."""
    for entry in track(Dataset.open(folder).entries, "Reading the images"):
        try:
            entry.image.read()
        except BadImage:
            logger.warning("Left out %s, which can't be decoded.", entry.path.relative_to(folder))
            entry.path.unlink()


@contextmanager
def download(url: str, name: str) -> Iterator[Path]:
    import pooch

    logger.info("Downloading %s from %s", name, url)
    data_folder().mkdir(parents=True, exist_ok=True)
    with scratch_folder(data_folder()) as folder:
        path = folder / name
        try:
            pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 18)(url, path, None)
        except OSError as error:  # every error of `requests` is an OSError
            if error.errno == errno.ENOSPC:
                raise RumexError(
                    f"There is no room for {path}. Make room, or move XDG_DATA_HOME."
                ) from error
            raise RumexError(
                f"The download from {url} failed or was cut short ({error}). Try again."
            ) from error
        with path.open("rb") as file:
            start = file.read(256).lstrip(b"\xef\xbb\xbf \t\r\n")
        if start[:1] in (b"", b"<", b"{"):
            raise RumexError(
                f"{url} answered with {'a web page' if start else 'nothing'} instead of {name}. "
                "Download it in a browser; --source reads the zip, and `rumex import` the weights."
            )
        yield path


def _unpack(archive: Path, folder: Path, url: str) -> None:
    logger.info("Unpacking.")
    try:
        with zipfile.ZipFile(archive) as contents:
            for member in contents.infolist():
                name = PureWindowsPath(member.filename)  # splits at both kinds of slash
                if name.anchor or ".." in name.parts or stat.S_ISLNK(member.external_attr >> 16):
                    raise RumexError(
                        f"The zip from {url} holds '{member.filename}', a link or a path that "
                        "leaves its folder, so nothing was unpacked. Check the address."
                    )
            needed = sum(member.file_size for member in contents.infolist())
            if needed > shutil.disk_usage(archive).free:
                raise RumexError(
                    f"Unpacking needs {needed / 1e9:.1f} GB, which {data_folder()} lacks. "
                    "Make room, or point XDG_DATA_HOME at another disk."
                )
            contents.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise RumexError(f"The file from {url} is not a whole zip ({error}). Try again.") from error
