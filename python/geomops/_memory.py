"""Where the arrays of one native call live: in place for `cpu`, copied to the device and back for `sim` and `npu`."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_size_t, c_void_p
from typing import Any

import numpy as np

from geomops import _aclnn
from geomops._aclnn import Tensor
from geomops._arrays import Array, type_name

ACL_ERROR_REPEAT_INITIALIZE = 100002
ACL_MEM_MALLOC_HUGE_FIRST = 0
ACL_MEMCPY_HOST_TO_DEVICE = 1
ACL_MEMCPY_DEVICE_TO_HOST = 2
# A view goes to the device as it lies, gaps included, unless it spans this many times its own size.
SPARSE_VIEW = 32

_pointer_at = c_size_t.from_address
_DATA_FIELD = object.__basicsize__


def address_of(array: Array) -> int:
    """PyArray_DATA: NumPy's ABI has the pointer right after the object header. `array.ctypes.data` is far slower."""
    return _pointer_at(id(array) + _DATA_FIELD).value


class HostMemory:
    """Describes arrays where they lie."""

    def __enter__(self) -> HostMemory:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def input(self, array: Array) -> Tensor:
        strides = None if array.flags.c_contiguous else [stride // array.itemsize for stride in array.strides]
        return address_of(array), array.shape, strides, type_name(array.dtype)

    output = input

    def fetch(self, tensor: Tensor, array: Array) -> None:
        """Makes the start of an output visible in `array`."""

    def allocate(self, size: int) -> tuple[object, int]:
        workspace = np.empty(size, np.uint8)
        return workspace, address_of(workspace)

    def stream(self) -> int | None:
        return None


class Runtime:
    """The few acl runtime calls that NumPy input needs. Each raises on failure."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        self._last_error = _aclnn.bind(library, "aclGetRecentErrMsg", c_char_p)
        self._soc_name = _aclnn.bind(library, "aclrtGetSocName", c_char_p)
        self._get_device = _aclnn.bind(library, "aclrtGetDevice", c_int32, POINTER(c_int32))
        self._set_device = self._checked("aclrtSetDevice", c_int32)
        self.create_stream = self._checked("aclrtCreateStream", POINTER(c_void_p))
        self.synchronize = self._checked("aclrtSynchronizeStream", c_void_p)
        self.destroy_stream = self._checked("aclrtDestroyStream", c_void_p)
        self.malloc = self._checked("aclrtMalloc", POINTER(c_void_p), c_size_t, c_int32)
        self.free = self._checked("aclrtFree", c_void_p)
        self.memcpy = self._checked("aclrtMemcpy", c_void_p, c_size_t, c_void_p, c_size_t, c_int32)
        status = _aclnn.bind(library, "aclInit", c_int32, c_char_p)(None)
        if status not in (0, ACL_ERROR_REPEAT_INITIALIZE):
            raise _aclnn.error("aclInit", status, self._last_error())

    def attach(self) -> None:
        """Gives the calling thread device 0, unless it has chosen one."""
        if self._get_device(c_int32()):
            self._set_device(0)

    def chip(self) -> str:
        self.attach()
        return (self._soc_name() or b"unknown").decode()

    def _checked(self, name: str, *arguments: Any) -> Any:
        function = _aclnn.bind(self._library, name, c_int32, *arguments)

        def call(*values: object) -> None:
            status = function(*values)
            if status:
                raise _aclnn.error(name, status, self._last_error())

        return call


class DeviceMemory(HostMemory):
    """Owns the stream and the device memory of one call, and frees them on the way out."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._stream = c_void_p()
        self._blocks: list[c_void_p] = []
        self._launched = False

    def __enter__(self) -> DeviceMemory:
        self._runtime.attach()
        self._runtime.create_stream(self._stream)
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._wait()
        finally:
            for block in self._blocks:
                self._runtime.free(block)
            self._runtime.destroy_stream(self._stream)

    def input(self, array: Array) -> Tensor:
        source, shape, strides, dtype = super().input(array)
        elements = array.size if strides is None else _aclnn.span(shape, strides)
        if elements > SPARSE_VIEW * array.size:
            return self.input(array.copy())
        size = elements * array.itemsize
        _, address = self.allocate(size)
        if size:
            self._runtime.memcpy(address, size, source, size, ACL_MEMCPY_HOST_TO_DEVICE)
        return address, shape, strides, dtype

    def output(self, array: Array) -> Tensor:
        _, address = self.allocate(array.nbytes)
        return address, array.shape, None, type_name(array.dtype)

    def fetch(self, tensor: Tensor, array: Array) -> None:
        self._wait()
        if not array.flags.c_contiguous:
            packed = np.empty(array.shape, array.dtype)
            self.fetch(tensor, packed)
            array[...] = packed
        elif array.size:
            self._runtime.memcpy(address_of(array), array.nbytes, tensor[0], array.nbytes, ACL_MEMCPY_DEVICE_TO_HOST)

    def allocate(self, size: int) -> tuple[object, int]:
        block = c_void_p()
        if size:
            self._runtime.malloc(block, size, ACL_MEM_MALLOC_HUGE_FIRST)
            self._blocks.append(block)
        return self, block.value or 0

    def stream(self) -> int | None:
        self._launched = True
        return self._stream.value

    def _wait(self) -> None:
        if self._launched:
            self._launched = False
            self._runtime.synchronize(self._stream)
