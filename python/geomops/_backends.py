"""Finds, loads and chooses the back ends."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from pathlib import Path
from typing import Protocol

from geomops import _aclnn, _checks, _numpy
from geomops._arrays import Array
from geomops._memory import DeviceMemory, HostMemory, Runtime
from geomops._native import NativeBackend

NAMES = ("npu", "sim", "cpu", "numpy")


class Backend(Protocol):
    """The operators, on NumPy arrays that have been converted and checked."""

    def iou(self, bboxes: Array, gtboxes: Array, mode: str, eps: float, aligned: bool, out: Array) -> None: ...

    def stack_ball_query(
        self, points: Array, centers: Array, point_counts: Array, center_counts: Array, radius: float, samples: int
    ) -> Array: ...

    def non_max_suppression(
        self,
        boxes: Array,
        scores: Array,
        limit: int,
        iou_threshold: float,
        score_threshold: float | None,
        center_size: bool,
    ) -> Array: ...

    def nms(self, boxes: Array, scores: Array, labels: Array | None, iou_threshold: float, limit: int) -> Array: ...


class UnavailableError(RuntimeError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name, self.reason = name, reason

    def __str__(self) -> str:
        return f"the {self.name!r} back end is not available: {self.reason}"


def available_backends() -> list[str]:
    """The names that `backend=` accepts on this machine. `geomops info` says why the others are missing."""
    return [name for name in NAMES if why_missing(name) is None]


def set_num_threads(n: int) -> None:
    """Sets the most threads that one call on the `cpu` back end may use. Results do not depend on it."""
    n = _checks.integer("n", n)
    if n < 1:
        raise ValueError(f"n must be at least 1, got {n}")
    if _default() == "cpu":
        _aclnn.bind(library("cpu").cdll, "geomopsSetNumThreads", None, ctypes.c_int32)(min(n, _checks.MAX_INDEX))


def requested(backend: str | None) -> str | None:
    """The back end that the caller or the environment asks for, if any."""
    name = (os.environ.get("GEOMOPS_BACKEND") or None) if backend is None else backend
    if name is not None and name not in NAMES:
        source = "GEOMOPS_BACKEND" if backend is None else "backend"
        raise ValueError(f"{source} must be one of {', '.join(NAMES)}, got {name!r}")
    return name


def host_name(backend: str | None) -> str:
    return requested(backend) or _default()


def choose(backend: str | None) -> Backend:
    """The back end for host arrays."""
    return _load(host_name(backend))


def why_missing(name: str) -> str | None:
    try:
        if name != "numpy":
            library(name)
    except UnavailableError as error:
        return error.reason
    return None


@functools.cache
def library(name: str) -> _aclnn.Library:
    """Loads the entries of "npu", "sim" or "cpu", without touching a device."""
    try:
        if name == "npu":
            return _aclnn.Library(_operator_package(), ctypes.CDLL("libnnopbase.so"))
        path = _library_path(name)
        if not path.exists():
            reason = "it was not built, for want of a C++17 compiler; install g++ or clang++ on Linux, then reinstall"
            raise UnavailableError(name, reason)
        cdll = ctypes.CDLL(str(path))
        return _aclnn.Library(cdll, cdll)
    except OSError as error:
        cure = "source CANN's set_env.sh first" if name == "npu" else "reinstall geomops on this machine"
        raise UnavailableError(name, f"{error}; {cure}") from None


@functools.cache
def runtime(name: str) -> Runtime:
    """The initialised acl runtime of "npu" or "sim"."""
    entries = library(name)
    return Runtime(ctypes.CDLL("libascendcl.so") if name == "npu" else entries.cdll)


def native_root() -> Path:
    """The folder with lib/ and include/. An editable install keeps it apart from the Python files."""
    folders = [Path(folder) for folder in sys.modules["geomops"].__path__]
    return next((folder for folder in folders if (folder / "lib").is_dir()), folders[0])


def _library_path(name: str) -> Path:
    return native_root() / "lib" / f"libgeomops_{name}.so"


@functools.cache
def _default() -> str:
    # A library that is there but does not load is an error, not a reason to run a hundred times slower.
    return "cpu" if _library_path("cpu").exists() else "numpy"


@functools.cache
def _load(name: str) -> Backend:
    if name == "numpy":
        return _numpy
    memory = HostMemory if name == "cpu" else functools.partial(DeviceMemory, runtime(name))
    return NativeBackend(library(name), memory)


def _operator_package() -> ctypes.CDLL:
    vendors = filter(None, os.environ.get("ASCEND_CUSTOM_OPP_PATH", "").split(os.pathsep))
    for root in [*(Path(vendor, "op_api") for vendor in vendors), native_root()]:
        path = root / "lib" / "libcust_opapi.so"
        # Every vendor's package has this file name; loading a stranger's would run its initialisers.
        if path.exists() and b"geomopsLastError" in path.read_bytes():
            return ctypes.CDLL(str(path))
    raise UnavailableError(
        "npu",
        "our libcust_opapi.so is neither under ASCEND_CUSTOM_OPP_PATH nor in the package; "
        "source the set_env.sh of CANN 8.5 or later, then reinstall geomops",
    )
