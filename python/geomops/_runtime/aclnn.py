"""The aclnn entries, over ctypes. Nothing here knows who owns the memory or the stream.

Each ctypes call costs about a microsecond, and describing a tensor takes two. So all arguments travel in one frame of
8-byte words, which op_host/packed.h takes apart.
"""

from __future__ import annotations

import ctypes
import functools
import struct
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_int32, c_uint32, c_uint64, c_void_p
from typing import Any, Callable, NamedTuple, Optional

from geomops._runtime.arrays import HEADER_OFFSET, Array

# A tensor in a frame: its address, its aclDataType, its rank, its shape, and its strides in bytes.
Words = tuple[int, ...]
OptionalFloat = Optional[float]
OptionalIntegers = Optional[Array]  # contiguous int64, in host memory

ACL_TYPES = {"float32": 0, "float16": 1, "int32": 3, "int64": 9, "float64": 11, "bool": 12, "bfloat16": 27}
_ABSENT = -1  # in place of the type
_IN_HEADER = -1  # in place of the rank
_NO_HEADER = 0, _ABSENT, _IN_HEADER
_SCALAR_FORMATS = {float: "d", int: "q", bool: "q", str: "15sx", OptionalFloat: "qd", OptionalIntegers: "Qq"}
_SPELLINGS: dict[Any, Callable[[Any], tuple[Any, ...]]] = {
    str: lambda text: (text.encode(),),
    OptionalFloat: lambda value: (value is not None, value or 0),
    OptionalIntegers: lambda array: (0, _ABSENT) if array is None else (array.ctypes.data, len(array)),
}
_EXCEPTIONS = {161001: ValueError, 161002: ValueError, 200000: MemoryError, 207001: MemoryError}
_Planned = c_uint64 * 3  # the workspace's size, the executor and the stream


class Chip(NamedTuple):
    """A name that the runtime gives, and the flags of geomopsChipTraits, from the lowest bit up."""

    name: str
    saturates: bool
    has_bfloat16: bool
    divides_exactly: bool


class UnsupportedError(Exception):
    """The chip lacks the operator or the type."""


class UnsupportedOperatorError(UnsupportedError, RuntimeError):
    pass


class UnsupportedTypeError(UnsupportedError, ValueError):
    pass


def error(call: str, status: int, message: bytes | None, unsupported: bool = False) -> Exception:
    kind = _EXCEPTIONS.get(status, RuntimeError)
    if unsupported:
        kind = UnsupportedTypeError if kind is ValueError else UnsupportedOperatorError
    return kind(f"{call} failed with status {status}: {(message or b'no message').decode(errors='replace')}")


def bind(library: ctypes.CDLL, name: str, result: Any, *arguments: Any, brief: bool = False) -> Any:
    """A brief function keeps the GIL: winning it back from a busy thread takes far longer than the call."""
    prototype = ctypes.PYFUNCTYPE if brief else ctypes.CFUNCTYPE
    return prototype(result, *arguments)((name, library))


class Entry:
    """An operator's C entry, whose phase 1 takes input tensors, scalars and output tensors, in that order.

    Tensors are given by their ranks and scalars by their types. `statement` is the same operator in NumPy.
    Where C takes a list of tensors and an array with a number for each, all `listed` of them are given one by one.
    """

    def __init__(
        self,
        name: str,
        inputs: Sequence[int],
        scalars: Sequence[Any],
        outputs: Sequence[int],
        statement: Callable[..., Any],
        listed: int = 0,
    ) -> None:
        self.name, self.statement = name, statement
        self._absent = [(0, _ABSENT, rank) + (0,) * 2 * rank for rank in inputs]
        self._irregular = [(place, _SPELLINGS[kind]) for place, kind in enumerate(scalars) if kind in _SPELLINGS][::-1]
        middle = "".join(_SCALAR_FORMATS[kind] for kind in scalars)
        before, after = ("".join(f"Q{2 + 2 * rank}q" for rank in ranks) for ranks in (inputs, outputs))
        self._start = [listed] if listed else []
        start = "q" * len(self._start)
        self._pack = struct.Struct(start + before + middle + after).pack
        self._pack_headers = struct.Struct(start + "Qqq" * len(inputs) + middle + "Qqq" * len(outputs)).pack

    def frame(
        self, describe: Callable[[Any], Words], inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Any]
    ) -> bytes:
        words: list[Any] = [*self._start]
        for array, absent in zip(inputs, self._absent):
            words += absent if array is None else describe(array)
        words += self._regular(scalars)
        for array in outputs:
            words += describe(array)
        return self._pack(*words)

    def frame_in_place(self, inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Array]) -> bytes:
        """For NumPy arrays where they lie. Reading their headers in C saves a sixth of a small call."""
        words: list[Any] = [*self._start]
        for array in inputs:
            words += _NO_HEADER if array is None else (id(array) + HEADER_OFFSET, _CODES[array.dtype], _IN_HEADER)
        words += self._regular(scalars)
        for array in outputs:
            words += id(array) + HEADER_OFFSET, _CODES[array.dtype], _IN_HEADER
        return self._pack_headers(*words)

    def _regular(self, scalars: Sequence[Any]) -> list[Any]:
        words = [*scalars]
        for place, spell in self._irregular:
            words[place : place + 1] = spell(words[place])
        return words


class _Codes(dict[Any, int]):
    """The aclDataType of each NumPy type. Filled on demand, as bfloat16 exists only once ml_dtypes is imported."""

    def __missing__(self, dtype: Any) -> int:
        return self.setdefault(dtype, ACL_TYPES[dtype.name])


_CODES = _Codes()


class Library:
    """The entries of one native back end."""

    def __init__(self, cdll: ctypes.CDLL) -> None:
        self.cdll = cdll
        self.last_error = bind(cdll, "geomopsLastError", c_char_p, brief=True)
        self._unsupported = bind(cdll, "geomopsLastErrorIsUnsupported", c_bool, brief=True)
        self._chip_traits = bind(cdll, "geomopsChipTraits", c_uint32, c_char_p, brief=True)
        self._destroy_executor = bind(cdll, "geomopsDestroyExecutor", c_int32, c_void_p, brief=True)
        self._functions = functools.cache(self._bind)

    def chip(self, name: str) -> Chip:
        flags = self._chip_traits(name.encode())
        return Chip(name, *(bool(flags >> bit & 1) for bit in range(3)))

    def run(self, entry: Entry, frame: bytes) -> None:
        """Both phases in one call, with a workspace in host memory: for `cpu` alone. Ctrl-C stops it."""
        status = self._run_from_python(self._functions(entry)[0], frame)
        if status:
            raise error(entry.name, status, self.last_error())

    def launch(
        self, entry: Entry, frame: bytes, allocate: Callable[[int], int], stream: Callable[[], int | None]
    ) -> None:
        """Enqueues the kernels, and never synchronises. `allocate` gives the address of a workspace.

        The plan keeps to the stream's limit on cores. Binding the stream to the thread, as C callers do, would undo
        torch_npu's own binding behind its back.
        """
        _, plan, execute = self._functions(entry)
        queue = stream()
        planned = _Planned(0, 0, queue or 0)
        try:
            status = plan(frame, planned)
            if status:
                raise error(f"{entry.name}GetWorkspaceSize", status, self.last_error(), self._unsupported())
            size, executor, _ = planned
            workspace, queue = (allocate(size), stream()) if size else (None, queue)  # allocating may enqueue work
            planned[1] = 0  # phase 2 frees the executor, even when it fails
            status = execute(workspace, size, executor, queue)
            if status:
                raise error(entry.name, status, self.last_error())
        finally:
            if planned[1]:
                self._destroy_executor(planned[1])

    @functools.cached_property
    def _run_from_python(self) -> Any:
        """It gives up the GIL itself, and takes it back now and then to run signal handlers."""
        return bind(self.cdll, "geomopsRunFromPython", c_int32, c_void_p, c_char_p, brief=True)

    def _bind(self, entry: Entry) -> tuple[Any, Any, Any]:
        plan = bind(self.cdll, f"geomopsPacked_{entry.name}", c_int32, c_char_p, c_void_p, brief=True)
        execute = bind(self.cdll, entry.name, c_int32, c_void_p, c_uint64, c_void_p, c_void_p)
        return ctypes.cast(plan, c_void_p), plan, execute
