"""The few calls of the acl runtime that NumPy input needs on a device, real or simulated."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import POINTER, c_char_p, c_int32, c_size_t, c_void_p
from typing import Any, Callable

from geomops._runtime import aclnn

ACL_ERROR_REPEAT_INITIALIZE = 100002
ACL_MEM_MALLOC_HUGE_FIRST = 0
ACL_MEMCPY_HOST_TO_DEVICE = 1
ACL_MEMCPY_DEVICE_TO_HOST = 2


class Runtime:
    """Each call raises on failure. `framework_device` gives the device that torch_npu has chosen, if it is in use."""

    def __init__(self, library: ctypes.CDLL, framework_device: Callable[[], int | None] = lambda: None) -> None:
        self._library = library
        self._framework_device = framework_device
        self._last_error = aclnn.bind(library, "aclGetRecentErrMsg", c_char_p)
        self._soc_name = aclnn.bind(library, "aclrtGetSocName", c_char_p)
        self._get_device = aclnn.bind(library, "aclrtGetDevice", c_int32, POINTER(c_int32))
        self._set_device = self.checked("aclrtSetDevice", c_int32)
        self.create_stream = self.checked("aclrtCreateStream", POINTER(c_void_p))
        self.synchronize = self.long("aclrtSynchronizeStream", c_void_p)
        self.destroy_stream = self.checked("aclrtDestroyStream", c_void_p)
        self.malloc = self.long("aclrtMalloc", POINTER(c_void_p), c_size_t, c_int32)
        self.free = self.checked("aclrtFree", c_void_p)
        self.memcpy = self.long("aclrtMemcpy", c_void_p, c_size_t, c_void_p, c_size_t, c_int32)
        framework_device()  # only the first aclInit counts, and the framework's has a configuration
        status = aclnn.bind(library, "aclInit", c_int32, c_char_p)(None)
        if status not in (0, ACL_ERROR_REPEAT_INITIALIZE):
            raise aclnn.error("aclInit", status, self._last_error())

    def attach(self) -> None:
        """Gives the calling thread the framework's device; without one, device 0 unless the thread has chosen."""
        device = self._framework_device()
        if device is not None or self._get_device(c_int32()):
            self._set_device(device or 0)

    def chip(self) -> str:
        self.attach()
        name: bytes | None = self._soc_name()
        if name is None:
            raise RuntimeError(self._last_error().decode(errors="replace"))
        return name.decode()

    def checked(self, name: str, *arguments: Any) -> Any:
        function = aclnn.bind(self._library, name, c_int32, *arguments)
        return lambda *values: self._check(name, function(*values))

    def long(self, name: str, *arguments: Any) -> Any:
        """Like `checked`, for a call that may take seconds."""
        return self.checked(name, *arguments)

    def abandon(self, stream: c_void_p) -> None:
        """Returns once nothing on the stream uses memory any more, whatever became of the work."""
        with suppress(RuntimeError):
            self.synchronize(stream)

    @contextmanager
    def session(self) -> Iterator[Session]:
        self.attach()
        session = Session(self)
        try:
            yield session
        finally:
            session.close()

    def _check(self, name: str, status: int) -> None:
        if status:
            raise aclnn.error(name, status, self._last_error())


class Session:
    """The stream and the device memory of one call."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._blocks: list[c_void_p] = []
        self._launched = False
        self._stream = c_void_p()
        runtime.create_stream(self._stream)

    def allocate(self, size: int) -> int:
        block = c_void_p()
        if size:
            self._blocks.append(block)  # first, so that Ctrl-C cannot come between and leak it
            self._runtime.malloc(block, size, ACL_MEM_MALLOC_HUGE_FIRST)
        return block.value or 0

    def upload(self, source: int, size: int) -> int:
        address = self.allocate(size)
        if size:
            self._runtime.memcpy(address, size, source, size, ACL_MEMCPY_HOST_TO_DEVICE)
        return address

    def download(self, target: int, address: int, size: int) -> None:
        self.wait()
        if size:
            self._runtime.memcpy(target, size, address, size, ACL_MEMCPY_DEVICE_TO_HOST)

    def stream(self) -> int | None:
        self._launched = True
        return self._stream.value

    def wait(self) -> None:
        if self._launched:
            self._runtime.synchronize(self._stream)
            self._launched = False

    def close(self) -> None:
        try:
            if self._launched:  # an exception came before the results
                self._runtime.abandon(self._stream)
        finally:
            for block in filter(None, self._blocks):
                self._runtime.free(block)
            self._runtime.destroy_stream(self._stream)
