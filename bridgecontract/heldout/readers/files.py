"""A file's bytes, unpacked if it is compressed."""

import codecs
import io
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from bridgecontract.base.errors import InputError
from bridgecontract.base.files import naming_file

ENCODING_ADVICE = "Save it as UTF-8, or name its encoding with encoding="
PARQUET, ZIP = b"PAR1", b"PK\x03\x04"
FEATHER = (b"ARROW1", b"\xff\xff\xff\xff")
WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")

_CODECS = {b"\x1f\x8b": "gzip", b"(\xb5/\xfd": "zstd", b'\x04"M\x18': "lz4"} | {
    b"BZh%d1AY" % level: "bz2" for level in range(1, 10)
}
_XZ = b"\xfd7zXZ"
_TOP_CHARACTERS = 2**18


class File:
    """One local file, with the encoding that it has if it is text."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        try:
            self.encoding = codecs.lookup(encoding or "utf-8").name
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"{encoding!r} is no encoding. Try cp1252 or utf-16") from None
        with naming_file(path, "read"), path.open("rb") as file:
            self.start = file.read(64)
        self.is_text = not self.start.startswith((PARQUET, *FEATHER, *WORKBOOKS))

    @cached_property
    def top(self) -> str:
        """The first lines of a text file."""
        with self.text() as text:
            return text.read(_TOP_CHARACTERS)

    @contextmanager
    def raw(self) -> Iterator[pa.NativeFile]:
        """The bytes as they are stored. Whatever goes wrong in the block names the file."""
        try:
            # Arrow would expand a leading ~. It closes the file once its threads let go of it.
            yield pa.OSFile(bytes(self.path.absolute()))
        except UnicodeError:
            raise InputError(self._misencoded()) from None
        except (pa.ArrowException, OSError, EOFError, lzma.LZMAError) as error:
            if "invalid UTF8" in str(error):
                raise InputError(self._misencoded()) from None
            verb = "unpack" if self._codec() or self.start.startswith(_XZ) else "read"
            raise InputError(f"{self.path}: cannot {verb} it: {str(error)[:200]}") from None

    @contextmanager
    def unpacked(self) -> Iterator[pa.NativeFile]:
        with self.raw() as raw:
            if self.start.startswith(_XZ):
                with lzma.open(raw) as file:
                    yield pa.input_stream(file)
            else:
                yield pa.input_stream(raw, compression=self._codec())

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with self.unpacked() as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
            yield text

    def _codec(self) -> str | None:
        return next((name for start, name in _CODECS.items() if self.start.startswith(start)), None)

    def _misencoded(self) -> str:
        return f"{self.path}: it is not {self.encoding.upper()} text. {ENCODING_ADVICE}"
