"""The bytes inside a plain, .gz or .zip file. Formats are told by their first bytes, not by the file's name."""

import lzma
import re
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO, Any

from isal import igzip, igzip_lib

from loanforest.lending.readers.errors import BadFile, Limits

GZIP, ZIP, PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1"
# What the decompressors and zipfile raise for bytes that make no sense to them.
_IsalError: Any = igzip_lib.IsalError  # Its stub declares an instance.
DAMAGE = (EOFError, OSError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, _IsalError)
_DAMAGED = "the file is cut short or damaged. Download or copy it again."
_EXPORT, _SAVE, _UNPACK = "Export the table as CSV or .xlsx", "Save it as .xlsx or CSV", "Unpack it first"
_OTHER_KINDS = {
    rb"%PDF-": f"a PDF, not a table. {_EXPORT}",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|....ftyp[ahm]|BM....\0": f"a picture. {_EXPORT}",
    rb"\xd0\xcf\x11\xe0": f"an old Office file (.xls), or a workbook with a password. {_SAVE}, with no password",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml|svg)": f"a web page or XML, not a table. {_EXPORT}",
    rb"SQLite format 3|ARROW1|\{\\rtf": f"a database or a document of another program. {_EXPORT}",
    rb"BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar *\0": f"another archive. {_UNPACK}",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Fetch the file with `git lfs pull`",
}
_OTHER_ZIPS = {
    "META-INF/manifest.xml": f"an OpenDocument file (.ods). {_SAVE}",
    "xl/workbook.bin": f"a binary workbook (.xlsb). {_SAVE}",
    "Index/Document.iwa": f"an Apple Numbers file. {_EXPORT}",
    "word/document.xml": f"a Word document, not a table. {_EXPORT}",
    "ppt/presentation.xml": f"a presentation, not a table. {_EXPORT}",
}


def refuse_other_kinds(head: bytes) -> None:
    for magic, kind in _OTHER_KINDS.items():
        if re.match(magic, head, re.DOTALL):
            raise BadFile(f"this is {kind}.")


class Content:
    """A stream of bytes that ends in a clear message when it is damaged, or grows past a limit."""

    def __init__(self, stream: Any, limits: Limits) -> None:
        self.stream = stream
        self._limits = limits
        self._count = 0

    def read(self, size: int) -> bytes:
        """Fewer than `size` bytes only at the end."""
        try:
            data: bytes = self.stream.read(size)
        except DAMAGE as error:
            raise BadFile(_DAMAGED) from error
        self._count += len(data)
        self._limits.check_bytes(self._count)
        return data

    def rest(self) -> bytes:
        return b"".join(iter(lambda: self.read(2**20), b""))


def is_workbook(archive: zipfile.ZipFile) -> bool:
    for name in _OTHER_ZIPS.keys() & archive.namelist():
        raise BadFile(f"this is {_OTHER_ZIPS[name]}.")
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


def unpacked(file: IO[bytes], limits: Limits) -> Content:
    """The content of a seekable file. A workbook is itself a zip archive, and is passed through whole."""
    file.seek(0)
    magic = file.read(4)
    file.seek(0)
    stream: Any = file
    if magic.startswith(GZIP):
        stream = igzip.open(file)
    elif magic == ZIP:
        try:
            archive = zipfile.ZipFile(file)
            if is_workbook(archive):
                file.seek(0)
            else:
                stream = _only_member(archive)
                if stream.peek(2).startswith(GZIP):  # Kaggle hands out its .csv.gz files inside a .zip.
                    stream = igzip.open(stream)
        except DAMAGE as error:
            raise BadFile(_DAMAGED) from error
    return Content(stream, limits)
