"""A file's bytes and text, and errors that name the file."""

import gzip
import io
import locale
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import deflate

from msfeat.errors import InputError
from msfeat.io.limits import MAX_FILE_BYTES, MAX_INFLATED_BYTES, MAX_TEXT_BYTES, MIB

GZIP_MAGIC = b"\x1f\x8b"
# Unless long paths are switched on, Windows allows a folder 247 characters and a file 259.
LONGEST_PATH = 247 if sys.platform == "win32" else sys.maxsize


class RowError(InputError):
    """A fault whose message starts with its row or line."""


class NotASampleError(InputError):
    """A sound file of another kind of experiment, such as an LC-MS run."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put `place` in front of what goes wrong inside, so that a parser need only give the cause."""
    try:
        yield
    except RowError as error:
        raise InputError(f"{place}, {error}") from None
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise
    except OSError as error:
        raise InputError(f"{place}: {cause_of(error)}") from None
    except MemoryError:
        raise InputError(f"{place}: too large for the memory that is free.") from None


def cause_of(error: OSError) -> str:
    """What the system refused, for a message that already names the file."""
    if not isinstance(error, FileNotFoundError):
        return f"{error.strerror or error}."
    if any(len(str(Path(str(name)).absolute())) > LONGEST_PATH for name in (error.filename, error.filename2) if name):
        return "no such file, or its path is too long for Windows. Use a folder nearer the top of the drive."
    return "no such file or folder. Check the name and where it lies."


def listing(items: Sequence[object], most: int = 12) -> str:
    """The first `most` items, for a message."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def row_numbers(numbers: Iterable[int]) -> str:
    """`row 3` or `rows 3, 8`."""
    texts = [str(number) for number in numbers]
    return f"row{'s' * (len(texts) > 1)} {', '.join(texts)}"


def require_file(path: Path) -> None:
    """Refuse a missing file, and a pipe or device, which could be read for ever."""
    if not path.is_file():
        if "\0" not in str(path):
            path.stat()
        raise InputError("not an ordinary file.")


def read_bytes(path: Path) -> bytes:
    """The content of a file, inflated if it is gzipped."""
    require_file(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"larger than the limit of {MAX_FILE_BYTES // MIB} MiB. Export fewer spectra per file.")
    data = path.read_bytes()
    if data.startswith(GZIP_MAGIC):
        data = _gunzip(data)
    if not data:
        raise InputError("the file is empty. Copy or export it again.")
    return data


def _gunzip(data: bytes) -> bytes:
    # libdeflate is three times as fast, but reads one member only. The trailer tells whether that was all.
    crc, declared_bytes = int.from_bytes(data[-8:-4], "little"), int.from_bytes(data[-4:], "little")
    if 0 < declared_bytes <= 64 * MIB and data.find(data[-8:]) == len(data) - 8:
        with suppress(deflate.DeflateError, ValueError):
            whole = deflate.gzip_decompress(data, declared_bytes)
            if len(whole) == declared_bytes and deflate.crc32(whole) == crc:
                return bytes(whole)
    chunks, size = [], 0
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while chunk := stream.read(4 * MIB):
                chunks.append(chunk)
                size += len(chunk)
                if size > MAX_INFLATED_BYTES:
                    raise InputError(
                        f"inflates to more than the limit of {MAX_INFLATED_BYTES // MIB} MiB. "
                        "If it is a real export, unpack it first."
                    )
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("the gzip data is damaged or cut short. Copy the file again.") from None
    return b"".join(chunks)


def decode_text(data: bytes) -> str:
    """The text of a file, with every line ending as a line feed."""
    from bs4 import UnicodeDammit

    if len(data) > MAX_TEXT_BYTES:
        raise InputError(f"holds more text than the limit of {MAX_TEXT_BYTES // MIB} MiB.")
    # Excel saves CSV in the computer's code page. Latin-1 takes any bytes, so nothing is guessed or replaced.
    encodings = ["utf-8", locale.getencoding(), "windows-1252", "latin-1"]
    # For no bytes at all, the library logs a warning.
    text = UnicodeDammit(data or b"\n", user_encodings=encodings).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
