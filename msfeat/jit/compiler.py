"""From a kernel to an object file. Numba promises little of what is used here, so pyproject.toml bounds its version."""

import re
from functools import cache
from types import FunctionType
from typing import Any

from numba import from_dtype, njit, types

from msfeat.jit.routine import Kind, Routine
from msfeat.jit.store import C_FUNCTIONS, Code

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
# Infinities and NaN keep their meaning.
_REORDERED = {"reassoc", "contract", "nsz"}
_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}
# A function that only a process with Numba has, as where conda's build calls Intel's vector library.
_FOREIGN = re.compile(rf"^declare .*@(?!llvm\.|({'|'.join(C_FUNCTIONS)})\()", re.MULTILINE)


@cache
def _dispatcher(routine: Routine) -> Any:
    function = routine.function
    called = {name: _dispatcher(value) for name, value in routine.uses().items() if isinstance(value, Routine)}
    copy = FunctionType(function.__code__, function.__globals__ | called)
    inline = "always" if routine.inlined else "never"
    return njit(copy, inline=inline, fastmath=_REORDERED if routine.reorders else False, **_OPTIONS)


def _numba_type(kind: Kind) -> Any:
    if kind in _NUMBERS:
        return _NUMBERS[kind]
    if isinstance(kind[0], type):
        return types.BaseTuple.from_types([_numba_type(item) for item in kind[1]], kind[0])
    dtype, dimensions, contiguous = kind
    return types.Array(from_dtype(dtype), dimensions, "C" if contiguous else "A")


def compile_routine(routine: Routine, kind: Kind) -> Code:
    """The machine code for a tuple of arguments of this kind, with that of all kernels that it calls."""
    arguments, results = tuple(map(_numba_type, kind[1])), [_NUMBERS[one] for one in routine.results]
    result = types.BaseTuple.from_types(results) if len(results) > 1 else results[0] if results else types.none
    dispatcher = _dispatcher(routine)
    dispatcher.compile(result(*arguments))
    found = dispatcher.overloads[arguments]
    if found.signature.return_type != result:
        raise TypeError(f"{routine.function.__name__} returns {found.signature.return_type}, against its annotation.")
    _, _, (content, _) = found.library.serialize_using_object_code()
    return Code(found.fndesc.mangled_name, content, not _FOREIGN.search(found.library.get_llvm_str()))
