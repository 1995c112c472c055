"""The bytes inside a plain, .gz or .zip file. Formats are told by their first bytes, not by the file's name."""

import lzma
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO, Any

from isal import igzip, igzip_lib

from loanforest.lending.readers.errors import BadFile, megabytes

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
# What the decompressors and zipfile raise for bytes that make no sense to them.
_IsalError: Any = igzip_lib.IsalError  # Its stub declares an instance.
DAMAGE = (EOFError, OSError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, _IsalError)
_DAMAGED = "the file is cut short or damaged. Download or copy it again."


def too_large(max_bytes: int) -> BadFile:
    return BadFile(f"it holds more than the limit of {megabytes(max_bytes)} once unpacked. Use a smaller file.")


class Content:
    """A stream of bytes that ends in a clear message when it is damaged, or grows past a limit."""

    def __init__(self, stream: Any, max_bytes: int | None) -> None:
        self._stream = stream
        self._max_bytes = max_bytes
        self._count = 0

    def read(self, size: int) -> bytes:
        """Fewer than `size` bytes only at the end."""
        try:
            data: bytes = self._stream.read(size)
        except DAMAGE as error:
            raise BadFile(_DAMAGED) from error
        self._count += len(data)
        if self._max_bytes is not None and self._count > self._max_bytes:
            raise too_large(self._max_bytes)
        return data

    def rest(self) -> bytes:
        return b"".join(iter(lambda: self.read(2**20), b""))


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    def is_clutter(path: PurePosixPath) -> bool:
        return "__MACOSX" in path.parts or path.name.startswith(".") or path.stem.lower() == "readme"

    files = [item for item in archive.infolist() if item.file_size and not is_clutter(PurePosixPath(item.filename))]
    if len(files) != 1:
        raise BadFile(f"the archive holds {len(files)} files, not one. Unpack it and give the files that you need.")
    try:
        return archive.open(files[0])
    except RuntimeError as error:
        raise BadFile("the archive is encrypted or packed in an unusual way. Unpack it first.") from error


def unpacked(file: IO[bytes], max_bytes: int | None) -> Content:
    """The content of a seekable file. A workbook is itself a zip archive, and is passed through whole."""
    magic = file.read(4)
    file.seek(0)
    stream: Any = file
    if magic.startswith(GZIP):
        stream = igzip.open(file)
    elif magic == ZIP:
        try:
            archive = zipfile.ZipFile(file)
            if _is_workbook(archive):
                file.seek(0)
            else:
                stream = _only_member(archive)
                if stream.peek(2).startswith(GZIP):  # Kaggle hands out its .csv.gz files inside a .zip.
                    stream = igzip.open(stream)
        except DAMAGE as error:
            raise BadFile(_DAMAGED) from error
    return Content(stream, max_bytes)
