"""Reading of data files, which may be compressed or members of a zip archive."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hinexp.support.errors import UserError, build_unknown_name_error

MAX_DECOMPRESSED_BYTES = 8 * 10**9
"""The maximum decompressed size of a file."""
MAX_COMPRESSION_RATIO = 200
"""Applies above a decompressed size of `RATIO_CHECK_MIN_BYTES`. Real data has a ratio below 30."""
RATIO_CHECK_MIN_BYTES = 10**8

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DECOMPRESSION_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
)


def get_disk_path(path: Path) -> Path:
    """Return the file on disk that contains `path`: for `data.zip/ratings.csv`, the archive."""
    archives = (part for part in path.parents if part.suffix.lower() == ".zip" and part.is_file())
    return next(archives, path)


def is_existing_file(path: Path) -> bool:
    """Return whether `path`, or the archive that it points into, is a file."""
    return get_disk_path(path).is_file()


def list_members(archive: Path) -> list[Path]:
    """Return a path for each file in the zip file `archive`."""
    with _translate_errors(archive.name), zipfile.ZipFile(archive) as zip_file:
        return [archive / name for name in _list_member_names(zip_file)]


def get_decompressed_name(path: Path) -> str:
    """Return the file name of `path`, or of its member if it is a single-file zip archive."""
    if path.suffix.lower() == ".zip" and path.is_file() and len(list_members(path)) == 1:
        return list_members(path)[0].name
    return path.name


def read_bytes(path: Path) -> bytes:
    """Return the decompressed content of `path`."""
    disk_path = get_disk_path(path)
    content = (
        _read_member(disk_path, path) if disk_path.suffix.lower() == ".zip" else path.read_bytes()
    )
    decompressor = _DECOMPRESSORS.get(Path(get_decompressed_name(path)).suffix.lower())
    if not decompressor:
        return content
    compressed, decompressed = io.BytesIO(content), io.BytesIO()
    with _translate_errors(path.name), decompressor(compressed) as stream:
        # These formats do not state their size reliably, so it is checked per block.
        while block := stream.read(2**24):
            decompressed.write(block)
            validate_size(
                path.name, decompressed.tell(), min(compressed.tell(), disk_path.stat().st_size)
            )
    return decompressed.getvalue()


def read_text(path: Path, encoding: str) -> str:
    """Decode `path` with `encoding`, normalise its newlines and remove byte-order marks."""
    remedy = "Set its `encoding` key, for example to latin-1, cp1252 or utf-16."
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding).read()
    except UnicodeError as error:
        raise UserError(f"{path.name} is not {encoding} text ({error}). {remedy}") from None
    if "\0" in text:
        raise UserError(f"{path.name} holds zero bytes, so it is not {encoding} text. {remedy}")
    text = text.replace("\ufeff", "")  # files joined with `cat` have one in each part
    if not text or text.isspace():
        raise UserError(f"{path.name} is empty.")
    return text


def validate_size(name: str, decompressed_size: int, compressed_size: int) -> None:
    """Reject the file `name` if `decompressed_size`, in bytes, exceeds the size or ratio limit."""
    if decompressed_size > min(
        MAX_DECOMPRESSED_BYTES, max(RATIO_CHECK_MIN_BYTES, MAX_COMPRESSION_RATIO * compressed_size)
    ):
        raise UserError(
            f"{name} expands past the limit for compressed files, which is "
            f"{MAX_DECOMPRESSED_BYTES // 10**9} GB and {MAX_COMPRESSION_RATIO} times the "
            "compressed size. If you trust it, decompress it or save it as CSV."
        )


@contextmanager
def open_zipped(name: str, content: bytes) -> Iterator[zipfile.ZipFile]:
    """Validate and open `content`, the zip-based file `name` (such as `.xlsx` or `.npz`)."""
    with _translate_errors(name), zipfile.ZipFile(io.BytesIO(content)) as zip_file:
        validate_size(name, sum(member.file_size for member in zip_file.infolist()), len(content))
        yield zip_file


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    """Convert decompression errors to a `UserError` about the file `name`."""
    try:
        yield
    except _DECOMPRESSION_ERRORS as error:
        raise UserError(f"{name} cannot be unpacked: {error}.") from None


def _list_member_names(archive: zipfile.ZipFile) -> list[str]:
    files = (member.filename for member in archive.infolist() if not member.is_dir())
    return [name for name in files if "__MACOSX/" not in name and not name.endswith(".DS_Store")]


def _read_member(archive: Path, path: Path) -> bytes:
    with _translate_errors(archive.name), zipfile.ZipFile(archive) as zip_file:
        names = _list_member_names(zip_file)
        if not names:
            raise UserError(f"{archive.name} is empty.")
        if path == archive and len(names) > 1:
            raise UserError(
                f"{archive.name} holds {len(names)} files: {', '.join(names[:20])}. "
                f"Name one, as in {archive.name}/{names[0]}."
            )
        member_name = names[0] if path == archive else path.relative_to(archive).as_posix()
        if member_name not in names:
            raise UserError(
                f"{archive.name}: {build_unknown_name_error('member', member_name, names)}"
            )
        member = zip_file.getinfo(member_name)
        validate_size(path.name, member.file_size, member.compress_size)
        with zip_file.open(member) as stream:
            return stream.read(member.file_size)
