"""Finds, loads and chooses the back ends."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from pathlib import Path
from typing import Any, Literal, Optional, get_args

import numpy as np

from geomops._runtime import aclnn, checks
from geomops._runtime.acl import Runtime
from geomops._runtime.arrays import has_the_known_header
from geomops._runtime.host import CpuPlace, NumpyPlace
from geomops._runtime.place import Place
from geomops._runtime.simulated import SimulatedRuntime
from geomops._runtime.staged import StagedPlace

Name = Literal["npu", "sim", "cpu", "numpy"]
Backend = Optional[Name]
NAMES: tuple[Name, ...] = get_args(Name)


class UnavailableError(RuntimeError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name, reason)
        self.name, self.reason = name, reason

    def __str__(self) -> str:
        return f"the {self.name!r} back end is not available: {self.reason}"


def available_backends() -> list[Name]:
    """The names that `backend=` accepts on this machine. `geomops info` says why the others are missing."""
    return [name for name in NAMES if _is_available(name)]


def set_num_threads(n: int) -> None:
    """Sets the most threads that one call on the `cpu` back end may use. Results do not depend on it."""
    n = checks.integer("n", n)
    if n < 1:
        raise ValueError(f"n must be at least 1, got {n}")
    if _default() == "cpu":
        aclnn.bind(library("cpu").cdll, "geomopsSetNumThreads", None, ctypes.c_int32)(min(n, checks.MAX_INDEX))


def requested(backend: Any) -> Backend:
    """The back end that the caller or the environment asks for, if any."""
    name: Any = (os.environ.get("GEOMOPS_BACKEND") or None) if backend is None else backend
    if name is not None and name not in NAMES:
        source = "GEOMOPS_BACKEND" if backend is None else "backend"
        raise ValueError(f"{source} must be one of {', '.join(NAMES)}, got {name!r}")
    return name  # type: ignore[no-any-return]


def host_name(backend: Any) -> Name:
    return requested(backend) or _default()


def host_place(backend: Any) -> Place:
    """The place for NumPy arrays."""
    return _place(backend if backend in NAMES else host_name(backend))


def cpu_level() -> str:
    """The instruction set that the `cpu` back end uses."""
    entries = library("cpu")
    level: bytes = aclnn.bind(entries.cdll, "geomopsCpuLevel", ctypes.c_char_p)()
    if level == b"none":
        raise RuntimeError(entries.last_error().decode(errors="replace"))
    return level.decode()


@functools.cache
def library(name: str) -> aclnn.Library:
    """Loads the entries of "npu", "sim" or "cpu", without touching a device."""
    try:
        if name == "npu":
            package = _load(name, _operator_package())
            ctypes.CDLL("libnnopbase.so")  # a package made for the simulator loads without CANN, and must not pass
            return aclnn.Library(package)
        path = _library_path(name)
        if not path.exists():
            reason = "it was not built, for want of a C++17 compiler; install g++ or clang++ on Linux, then reinstall"
            raise UnavailableError(name, reason)
        if name == "cpu" and not has_the_known_header(np.empty(3)):
            raise UnavailableError(name, "it needs CPython, and a NumPy that lays out arrays as versions 1 and 2 do")
        return aclnn.Library(_load(name, path))
    except OSError as error:
        cure = "source CANN's set_env.sh first" if name == "npu" else "reinstall geomops on this machine"
        raise UnavailableError(name, f"{error}; {cure}") from None


@functools.cache
def runtime(name: str) -> Runtime:
    """The initialised acl runtime of "npu" or "sim"."""
    entries = library(name)
    return (
        Runtime(ctypes.CDLL("libascendcl.so"), _torch_npu_device) if name == "npu" else SimulatedRuntime(entries.cdll)
    )


def chip(name: str) -> aclnn.Chip:
    """What a back end computes on. The host is a chip without a name."""
    if name in ("npu", "sim"):
        return library(name).chip(runtime(name).chip())
    return aclnn.Chip("", saturates=False, has_bfloat16=True, divides_exactly=True)


def npu_family() -> str:
    """The chips that the device library was built for."""
    return _operator_package().with_name("npu_family.txt").read_text().strip()


def native_root() -> Path:
    """The folder with lib/ and include/. An editable install keeps it apart from the Python files."""
    folders = [Path(folder) for folder in sys.modules["geomops"].__path__]
    return next((folder for folder in folders if (folder / "lib").is_dir()), folders[0])


def _is_available(name: Name) -> bool:
    try:
        return name == "numpy" or library(name) is not None
    except UnavailableError:
        return False


def _load(name: str, path: Path) -> ctypes.CDLL:
    """A library of another version would misread our frames."""
    cdll, ours = ctypes.CDLL(str(path)), sys.modules["geomops"].__version__
    says = hasattr(cdll, "geomopsVersion")
    version = aclnn.bind(cdll, "geomopsVersion", ctypes.c_char_p)().decode() if says else "an older release"
    if version != ours:
        cure = "reinstall geomops"
        if path.parent != native_root() / "lib":
            cure = f"put the operator package of {ours} in its place, or take it off ASCEND_CUSTOM_OPP_PATH"
        raise UnavailableError(name, f"{path} is from {version}, but this is geomops {ours}; {cure}")
    return cdll


def _library_path(name: str) -> Path:
    return native_root() / "lib" / f"libgeomops_{name}.so"


@functools.cache
def _default() -> Name:
    # A library that is there but does not load is an error, not a reason to run a hundred times slower.
    return "cpu" if _library_path("cpu").exists() else "numpy"


@functools.cache
def _place(name: Name) -> Place:
    if name == "numpy":
        return NumpyPlace()
    return CpuPlace(library(name)) if name == "cpu" else StagedPlace(library(name), runtime(name))


def _torch_npu_device() -> int | None:
    """Asking makes torch_npu initialise the runtime."""
    torch_npu = sys.modules.get("torch_npu")
    return None if torch_npu is None else int(torch_npu.npu.current_device())


def _operator_package() -> Path:
    vendors = filter(None, os.environ.get("ASCEND_CUSTOM_OPP_PATH", "").split(os.pathsep))
    for root in [*(Path(vendor, "op_api") for vendor in vendors), native_root()]:
        path = root / "lib" / "libcust_opapi.so"
        # Every vendor's package has this file name; loading a stranger's would run its initialisers.
        if path.exists() and b"geomopsLastError" in path.read_bytes():
            return path
    raise UnavailableError(
        "npu",
        "our libcust_opapi.so is neither under ASCEND_CUSTOM_OPP_PATH nor in the package; "
        "source the set_env.sh of CANN 8.5 or later, then reinstall geomops",
    )
