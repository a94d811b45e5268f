"""The `geomops` command."""

from __future__ import annotations

import argparse
import ctypes
import importlib.metadata
import os
import platform
import shlex
import sys
from pathlib import Path

import numpy as np

import geomops
from geomops import _aclnn, _backends, _demo, _self_check


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    try:
        if argv[:1] == ["bench"]:
            from geomops.bench import main as bench

            return bench(argv[1:])
        arguments = _parser().parse_args(argv)
        status: int = arguments.run(arguments)
    except (OSError, RuntimeError, ValueError) as error:
        print(f"geomops: {error}", file=sys.stderr)
        return 1
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="geomops", description=geomops.__doc__)
    parser.add_argument("--version", action="version", version=f"geomops {geomops.__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")

    info = commands.add_parser("info", help="show the back ends, and why any is missing")
    info.add_argument("--backend", choices=_backends.NAMES, help="show only this one, and fail if it is missing")
    info.set_defaults(run=_info)

    demo = commands.add_parser("demo", help="run the operators on a built-in scene and draw the result")
    demo.add_argument("--backend", choices=_backends.NAMES, help="default: the first of these that is available")
    demo.add_argument("-o", "--output", type=_svg_path, default="demo.svg", help="default: %(default)s")
    demo.set_defaults(run=_run_demo)

    check = commands.add_parser("check", help="compare a back end with NumPy on a conformance set")
    check.add_argument("--backend", choices=_backends.NAMES, help="default: every native one that is available")
    check.set_defaults(run=_check)

    commands.add_parser("bench", help="time the operators beside other packages")

    flags = commands.add_parser("flags", help="print the compiler and linker flags for a C or C++ program")
    flags.add_argument("--backend", choices=_backends.NAMES[:-1], help="default: sim")
    flags.add_argument("--cmake-dir", action="store_true", help="print instead the prefix for find_package(geomops)")
    flags.set_defaults(run=_flags)
    return parser


def _svg_path(text: str) -> Path:
    if not text.lower().endswith(".svg"):
        raise argparse.ArgumentTypeError(f"the picture is an SVG, so its name must end in .svg, got {text!r}")
    return Path(text)


def _info(arguments: argparse.Namespace) -> int:
    names = [arguments.backend] if arguments.backend else _backends.NAMES
    print(_versions())
    for name in names:
        print(f"{name:6} {_describe(name)}")
    print(f"host arrays go to: {_backends.host_name(None)}")
    return int(arguments.backend is not None and _backends.why_missing(arguments.backend) is not None)


def _run_demo(arguments: argparse.Namespace) -> int:
    name = _backends.requested(arguments.backend) or geomops.available_backends()[0]
    _backends.choose(name)
    print(f"{name}: {_describe(name)}")
    return int(not _demo.run(name, arguments.output))


def _check(arguments: argparse.Namespace) -> int:
    asked = _backends.requested(arguments.backend)
    names = [asked] if asked else geomops.available_backends()[:-1] or ["numpy"]
    print(_versions())
    failures = 0
    for name in names:
        _backends.choose(name)
        print(f"\n{name}: {_describe(name)}")
        failures += _self_check.run(name)
    return int(failures > 0)


def _flags(arguments: argparse.Namespace) -> int:
    name = _backends.requested(arguments.backend) or "sim"
    if arguments.cmake_dir:
        print(_backends.native_root())
        return 0
    if name == "numpy":
        raise ValueError("the 'numpy' back end has no C library; pass --backend npu, sim or cpu")
    library = Path(_backends.library(name).cdll._name)
    folder, headers = library.parent, library.parents[1] / "include"
    if name == "npu":
        cann = Path(os.environ.get("ASCEND_HOME_PATH", "/usr/local/Ascend/ascend-toolkit/latest"))
        runtime = [f"-I{cann / 'include'}", f"-L{cann / 'lib64'}", "-lnnopbase", "-lascendcl"]
    else:
        runtime = [f"-I{headers / 'shim'}"]
    ours = [f"-I{headers}", f"-L{folder}", f"-l{library.stem.removeprefix('lib')}", f"-Wl,-rpath,{folder}"]
    print(shlex.join(ours + runtime))
    return 0


def _versions() -> str:
    return (
        f"geomops {geomops.__version__}, Python {platform.python_version()}, NumPy {np.__version__}, "
        f"ml_dtypes {importlib.metadata.version('ml_dtypes')}, {platform.system()} {platform.machine()}"
    )


def _describe(name: str) -> str:
    reason = _backends.why_missing(name)
    if reason is not None:
        return f"missing: {reason}"
    if name == "numpy":
        return "plain NumPy"
    if name == "cpu":
        level = _aclnn.bind(_backends.library(name).cdll, "geomopsCpuLevel", ctypes.c_char_p)()
        return f"SIMD kernels, level {level.decode()}"
    try:
        chip = _backends.runtime(name).chip()
    except RuntimeError as error:
        return f"installed, but it finds no device: {error}"
    if name == "npu":
        return f"{chip}, CANN in {os.environ.get('ASCEND_HOME_PATH', 'an unknown folder')}"
    settings = [f"{key}={value}" for key, value in sorted(os.environ.items()) if key.startswith("GEOMOPS_SIM_")]
    return ", ".join([f"the Ascend C kernels on a simulated {chip}", *settings])
