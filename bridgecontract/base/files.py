"""Reading text under a size limit, and writing it atomically."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bridgecontract.base.errors import InputError, require

FilePath = str | os.PathLike[str]

MAX_DOCUMENT_BYTES = 16 * 2**20


@contextmanager
def naming_file(path: FilePath, verb: str) -> Iterator[None]:
    """Report a failure of the operating system as an `InputError` that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot {verb} it: {error.strerror or error}") from error


def read_text(path: FilePath) -> str:
    """The UTF-8 text of a contract, policy or other small document."""
    with naming_file(path, "read"), Path(path).open("rb") as file:
        content = file.read(min(os.fstat(file.fileno()).st_size or 2**62, MAX_DOCUMENT_BYTES) + 1)
    require(
        len(content) <= MAX_DOCUMENT_BYTES,
        f"{path}: larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB. Is it the right file?",
    )
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8. Save it as UTF-8.") from error


def write_atomically(path: FilePath, content: str | bytes) -> None:
    """Replace the file in one step, so that a failure leaves the old content whole."""
    payload = content.encode() if isinstance(content, str) else content
    with naming_file(path, "write"):
        if Path(path).is_char_device() or Path(path).is_fifo():
            Path(path).write_bytes(payload)
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                file.write(payload)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def file_digest(path: FilePath) -> str:
    """The SHA-256 of a file, or of the name and digest of every file in a folder."""
    if Path(path).is_dir():
        files = sorted((each.relative_to(path).as_posix(), each) for each in _files_in(Path(path)))
        require(files, f"{path}: the folder has no files. Is it the right one?")
        listing = b"".join(os.fsencode(f"{name}\0{file_digest(each)}\0") for name, each in files)
        return "sha256:" + hashlib.sha256(b"folder\0" + listing).hexdigest()
    with naming_file(path, "read"), Path(path).open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def _files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, since a cache of models is made of them."""
    real = folder.resolve()
    require(real not in above, f"{folder}: this link leads back to a folder above it. Remove it")
    with naming_file(folder, "read"):
        entries = list(folder.iterdir())
    for entry in entries:
        require(not entry.is_fifo(), f"{entry}: this is a pipe, not a file. Remove it")
        yield from _files_in(entry, (*above, real)) if entry.is_dir() else [entry]
