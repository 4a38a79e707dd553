"""Machine code on disk, and in this process."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
from llvmlite import binding

from msfeat.errors import InputError
from msfeat.io.output.files import write_file

# The functions of the C library that a kernel may call.
C_FUNCTIONS = [name + precision for name in ("sqrt", "exp", "log", "log1p") for precision in ("", "f")]
# Code lives as long as the engine that linked it.
_engines: list[Any] = []


class Code(NamedTuple):
    """An object file, the name of its entry, and whether it runs without Numba."""

    symbol: str
    content: bytes
    stands_alone: bool = True


def _folders() -> Iterator[Path]:
    """Where Numba itself would keep code: the named folder, else beside the package, else the user's cache."""
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(named)
        return
    yield Path(__file__).with_name("__pycache__")
    from platformdirs import user_cache_path

    yield user_cache_path("msfeat", appauthor=False)


@cache
def _machine() -> str:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    if sys.platform == "win32":
        # Left to itself, the linker may take them from another library. Under Wine that gave wrong alignments.
        for name in C_FUNCTIONS:
            binding.add_symbol(name, ctypes.cast(ctypes.cdll.ucrtbase[name], ctypes.c_void_p).value)
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    return f"{binding.get_process_triple()} {processor} {llvmlite.__version__}"


def _seal(source: bytes, body: bytes) -> bytes:
    return sha256(source + body).digest()


def stored(file: str, source: bytes) -> Code | None:
    """The code, unless it is missing, damaged or of another source."""
    for folder in _folders():
        with suppress(OSError):
            data = (folder / file).read_bytes()
            if data[:32] == _seal(source, data[32:]):
                symbol, _, content = data[32:].partition(b"\n")
                return Code(symbol.decode(), content)
    return None


def keep(file: str, source: bytes, code: Code) -> None:
    """If no folder is writable, every run compiles."""
    body = code.symbol.encode() + b"\n" + code.content
    for folder in _folders():
        with suppress(InputError):
            write_file(folder / file, _seal(source, body) + body)
            return


def address(name: str, signature: str, source: bytes, compiled: Callable[[], Code]) -> int:
    """Where a kernel starts in memory. It is `compiled` unless this machine has its code from the same `source`."""
    file = f"{name.rpartition('.')[2]}-{sha256(f'{name} {signature} {_machine()}'.encode()).hexdigest()[:20]}.kernel"
    if (code := stored(file, source)) is None:
        code = compiled()
        if code.stands_alone:
            keep(file, source, code)
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(jit=True)
    _engines.append(engine := binding.create_mcjit_compiler(binding.parse_assembly(""), machine))
    engine.add_object_file(binding.ObjectFileRef.from_data(code.content))
    engine.finalize_object()
    return engine.get_function_address(code.symbol)
