"""Calling a kernel: its arguments as Numba's calling convention has them, and its machine code from the store."""

import ctypes
import logging
from collections.abc import Callable, Iterator
from functools import cache, update_wrapper
from pathlib import Path
from threading import Lock
from typing import Any, get_args

import numpy as np

Kind = Any
"""`int`, `float`, an array's (dtype, dimensions, whether contiguous), or a tuple's (class, kinds)."""

_C_TYPES: dict[type, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}
_WHOLE = int, np.integer, np.bool_
# NumPy's C interface fixes an array's first field as the address of its data.
_DATA_FIELD, _word_at = object.__basicsize__, ctypes.c_int64.from_address
_linking = Lock()


def flattened(values: tuple[Any, ...], words: list[Any]) -> Kind:
    """Add a tuple's values to the machine words of a call, and return its kind."""
    kinds: list[Kind] = []
    for value in values:
        if isinstance(value, np.ndarray):
            # The first two would name the array's owners. `value.ctypes.data` would cost more than many a kernel.
            data = _word_at(id(value) + _DATA_FIELD).value
            words += (0, 0, value.size, value.itemsize, data, *value.shape, *value.strides)
            kinds.append((value.dtype, value.ndim, value.flags.c_contiguous))
        elif isinstance(value, tuple):
            kinds.append(flattened(value, words))
        else:
            kinds.append(int if isinstance(value, _WHOLE) else float)
            words.append(kinds[-1](value))
    return type(values), tuple(kinds)


@cache
def _announce() -> None:
    logging.getLogger("msfeat").info("Compiling numerical code; later runs will skip this.")


class Routine:
    """A function that runs as machine code, with the interpreter's lock released."""

    def __init__(self, function: Callable[..., Any], reorders: bool = False, inlined: bool = False) -> None:
        update_wrapper(self, function)
        self.function, self.reorders, self.inlined = function, reorders, inlined
        returned = function.__annotations__["return"]
        self.results = get_args(returned) or ((returned,) if returned else ())
        self._linked: dict[Kind, tuple[Any, Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        words: list[Any] = []
        kind = flattened(arguments, words)
        call, answer_type = self._linked.get(kind) or self._link(kind, words)
        answer = answer_type()
        if call(answer, ctypes.c_void_p(), *words) > 0:
            raise RuntimeError(f"The kernel {self.function.__name__} failed.")
        if len(self.results) > 1:
            return tuple([getattr(answer, f"_{i}") for i in range(len(self.results))])
        return answer._0 if self.results else None

    def uses(self) -> dict[str, Any]:
        """The global names in its code, with their values."""
        names = self.function.__globals__
        return {name: names[name] for name in self.function.__code__.co_names if name in names}

    def _sources(self) -> Iterator[bytes]:
        """All that its machine code is made of: Numba takes the values of global names as constants."""
        yield _read(self.function.__code__.co_filename)
        for value in self.uses().values():
            if isinstance(value, Routine):
                yield from value._sources()
            elif isinstance(value, (int, float, tuple, np.generic, np.ndarray)):
                yield np.asarray(value).tobytes()

    def _link(self, kind: Kind, words: list[Any]) -> tuple[Any, Any]:
        from msfeat.jit import store

        def compiled() -> store.Code:
            _announce()
            from msfeat.jit.compiler import compile_routine

            return compile_routine(self, kind)

        with _linking:
            if kind not in self._linked:
                own = map(_read, map(str, sorted(Path(__file__).parent.glob("*.py"))))
                name = f"{self.function.__module__}.{self.function.__name__}"
                address = store.address(name, repr(kind), b"".join([*own, *self._sources()]), compiled)
                # Even a function without a result stores a word.
                fields = [(f"_{i}", _C_TYPES[one]) for i, one in enumerate((*self.results, int))]
                answer_type = type("Answer", (ctypes.Structure,), {"_fields_": fields})
                pointers: Any = ctypes.POINTER(answer_type), ctypes.POINTER(ctypes.c_void_p)
                prototype = ctypes.CFUNCTYPE(ctypes.c_int, *pointers, *(_C_TYPES[type(word)] for word in words))
                self._linked[kind] = prototype(address), answer_type
        return self._linked[kind]


@cache
def _read(path: str) -> bytes:
    return Path(path).read_bytes()
