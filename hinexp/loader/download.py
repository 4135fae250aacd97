"""Downloads the known data sets. A file enters the data directory as soon as it is verified."""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from hinexp.loader.archives import open_zipped
from hinexp.loader.http_client import FetchError, fetch_file
from hinexp.settings.yaml_text import parse_yaml
from hinexp.support.errors import MissingDataError, UserError
from hinexp.support.files import replace_atomically, write_atomically


class DownloadError(MissingDataError):
    """Data is missing because its download failed, and not because downloads are disabled."""


@dataclass(frozen=True)
class DownloadSource:
    """A zip archive, or a directory on a server, that holds files of a data set."""

    urls: Sequence[str]
    """The mirrors, tried in order. The URL of a directory ends in a slash."""
    files: Mapping[str, str | None]
    """Maps each file name to its SHA-256, or to None if only the archive's is known."""
    sha256: str | None = None
    """The checksum of the archive."""

    def list_missing_files(self, directory: Path) -> list[str]:
        """Return the names of this source's files that are not in `directory`."""
        return [name for name in self.files if not (directory / name).exists()]


@cache
def load_download_sources() -> dict[str, list[DownloadSource]]:
    """Return the download sources of each known data set, by its name."""
    registry = parse_yaml(Path(__file__).with_name("downloads.yaml").read_bytes())
    return {
        name: [
            DownloadSource(entry["addresses"], entry["files"], entry.get("sha256"))
            for entry in entries
        ]
        for name, entries in registry.items()
    }


def get_known_checksums(dataset: str | None) -> dict[str, str | None]:
    """Return the SHA-256 of each published file of `dataset`, or None where it is unknown."""
    sources = load_download_sources().get(dataset or "", [])
    return {name: sha256 for source in sources for name, sha256 in source.files.items()}


def find_substitute_files(
    dataset: str | None, hashes: Mapping[str, str], task_files: Sequence[str]
) -> list[str]:
    """Find the input files that differ from the published data set.

    Args:
        dataset: The name of the data set. An unknown one has no substitute files.
        hashes: The SHA-256 of each input file, by its name.
        task_files: The names of the files that hold the task's links.

    Returns:
        The names of files with another checksum, and of task files that were not published.
    """
    checksums = get_known_checksums(dataset)
    if not checksums:
        return []
    modified = {name for name in hashes if checksums.get(name) not in (None, hashes[name])}
    unpublished = set(task_files) - checksums.keys()
    return [name for name in hashes if name in modified | unpublished]


def download_missing_files(
    sources: Sequence[DownloadSource], directory: Path, offline: bool
) -> None:
    """Download the missing files of a data set. Verified files are kept if a later one fails.

    Args:
        sources: The download sources of the data set.
        directory: The data set's directory, created with its first file.
        offline: Whether downloads are disabled.

    Raises:
        MissingDataError: If `offline` is set.
        DownloadError: If `directory` is not writable, or every URL of a source fails.
    """
    if offline:
        remedy = _format_remedy(sources, directory)
        raise MissingDataError(f"data is missing, and downloads are disabled. {remedy}")
    _validate_writable(directory)
    for source in sources:
        causes = []
        for url in source.urls:
            try:
                _download_from_url(url, source, directory)
                break
            except FetchError as error:
                causes.append(str(error))
        else:
            remedy = _format_remedy(sources, directory)
            raise DownloadError(f"the download failed. {' '.join(causes)} {remedy}")


def _format_remedy(sources: Sequence[DownloadSource], directory: Path) -> str:
    """Return instructions for manually downloading the files of `sources` not in `directory`."""
    locations = [
        f"{', '.join(names)} from {source.urls[0]}"
        for source in sources
        if (names := source.list_missing_files(directory))
    ]
    return f"Get {' and '.join(locations)} and put them in {directory}."


def _validate_writable(directory: Path) -> None:
    """Raise `DownloadError` unless `directory` is writable, without creating it."""
    existing = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise DownloadError(
            f"data is missing, and the directory {directory} is not writable ({error.strerror}). "
            "Choose another with --data or HINEXP_DATA."
        ) from None


def _download_from_url(url: str, source: DownloadSource, directory: Path) -> None:
    """Download the files of `source` that `directory` lacks from the mirror at `url`."""
    names = source.list_missing_files(directory)
    with tempfile.TemporaryDirectory() as temporary_directory:
        if url.endswith("/"):
            for name in names:
                path = Path(temporary_directory, PurePosixPath(name).name)
                fetch_file(url + quote(name), source.files[name], path)
                with replace_atomically(directory / name) as destination:
                    shutil.copyfile(path, destination)
        elif names:
            path = Path(temporary_directory, PurePosixPath(url).name)
            fetch_file(url, source.sha256, path)
            try:
                contents = _read_verified_members(path, source, names)
            except UserError as error:
                raise FetchError(f"{url}: {error}") from None
            for name, content in contents.items():
                write_atomically(directory / name, content)


def _read_verified_members(
    path: Path, source: DownloadSource, names: Sequence[str]
) -> dict[str, bytes]:
    """Return the members `names` of the archive at `path`, verified against `source`."""
    members, contents = {}, {}
    with open_zipped("the archive", path.read_bytes()) as archive:
        for member in archive.namelist():
            member_path = PurePosixPath(member.replace("\\", "/"))
            if member_path.is_absolute() or ".." in member_path.parts:
                raise UserError(f"the archive's member {member} points outside it.")
            if "__MACOSX" not in member_path.parts and not member.endswith("/"):
                members[member_path.name] = member
        for name in names:
            if name not in members:
                raise UserError(f"the archive has no {name}.")
            contents[name] = archive.read(members[name])
            checksum = hashlib.sha256(contents[name]).hexdigest()
            if not source.sha256 and checksum != source.files[name]:
                raise UserError(f"{name} does not have the expected checksum.")
    return contents
