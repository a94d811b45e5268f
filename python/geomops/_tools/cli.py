"""The `geomops` command."""

from __future__ import annotations

import argparse
import importlib.metadata
import os
import platform
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np

import geomops
from geomops._runtime import backends
from geomops._tools import check, demo


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    try:
        if argv[:1] == ["bench"]:
            from geomops._tools.bench.command import main as bench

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

    command = commands.add_parser(
        "run",
        help="run a command with mmcv, mmdetection, OpenPCDet, torchvision and ultralytics on geomops",
        description="Runs a command, with geomops.torch.register() active in every Python process that it starts.",
        usage="%(prog)s [-h] [--report] [--cuda-as-npu] COMMAND ...",
    )
    command.add_argument("--report", action="store_true", help="at the end, print which calls geomops served")
    command.add_argument("--cuda-as-npu", action="store_true", help="load torch_npu's transfer_to_npu with torch")
    command.add_argument("words", nargs=argparse.REMAINDER, metavar="COMMAND ...", help="a program and its arguments")
    command.set_defaults(run=_run_command, refuse=command.error)

    command = commands.add_parser("info", help="show the back ends, and why any is missing")
    command.add_argument("--backend", choices=backends.NAMES, help="show only this one, and fail if it is missing")
    command.set_defaults(run=_info)

    command = commands.add_parser("demo", help="run the operators on a built-in scene and draw the result")
    command.add_argument("--backend", choices=backends.NAMES, help="default: the first of these that is available")
    command.add_argument("-o", "--output", type=_svg_path, default="demo.svg", help="default: %(default)s")
    command.set_defaults(run=_run_demo)

    command = commands.add_parser("check", help="compare a back end with NumPy on a conformance set")
    command.add_argument("--backend", choices=backends.NAMES, help="default: every native one that is available")
    command.set_defaults(run=_check)

    commands.add_parser("bench", help="time the operators beside other packages")

    command = commands.add_parser("flags", help="print the compiler and linker flags for a C or C++ program")
    command.add_argument("--backend", choices=backends.NAMES[:-1], help="default: sim")
    command.add_argument("--cmake-dir", action="store_true", help="print instead the prefix for find_package(geomops)")
    command.add_argument("--kernel", action="store_true", help="add those for a kernel of your own on the simulator")
    command.set_defaults(run=_flags)

    command = commands.add_parser("rewrite", help="print an Ascend C file with its <<<>>> launches as plain C++")
    command.add_argument("source", type=Path)
    command.add_argument("--auto-sync", action="store_true", help="for kernels that rely on --cce-auto-sync")
    command.set_defaults(run=_rewrite)
    return parser


def _svg_path(text: str) -> Path:
    if not text.lower().endswith(".svg"):
        raise argparse.ArgumentTypeError(f"the picture is an SVG, so its name must end in .svg, got {text!r}")
    return Path(text)


def _run_command(arguments: argparse.Namespace) -> int:
    from geomops._tools.run import run  # needs Linux

    words = arguments.words[1:] if arguments.words[:1] == ["--"] else arguments.words
    if not words or not words[0]:
        arguments.refuse("give a command, as in: geomops run python train.py")
    return run(words, arguments.report, arguments.cuda_as_npu)


def _info(arguments: argparse.Namespace) -> int:
    names = [arguments.backend] if arguments.backend else backends.NAMES
    print(_versions())
    failed = False
    for name in names:
        try:
            print(f"{name:6} {_describe(name)}")
        except RuntimeError as error:
            missing = isinstance(error, backends.UnavailableError)
            print(f"{name:6} {f'missing: {error.args[1]}' if missing else f'installed, but unusable: {error}'}")
            failed = True
    print(f"host arrays go to: {backends.host_name(None)}")
    return int(failed and arguments.backend is not None)


def _run_demo(arguments: argparse.Namespace) -> int:
    name = backends.requested(arguments.backend) or geomops.available_backends()[0]
    print(f"{name}: {_describe(name)}")
    return int(not demo.run(name, arguments.output))


def _check(arguments: argparse.Namespace) -> int:
    asked = backends.requested(arguments.backend)
    names = [asked] if asked else geomops.available_backends()[:-1] or ["numpy"]
    print(_versions())
    failures = 0
    for name in names:
        print(f"\n{name}: {_describe(name)}")
        failures += check.run(name)
    return int(failures > 0)


def _flags(arguments: argparse.Namespace) -> int:
    name = backends.requested(arguments.backend) or "sim"
    if arguments.cmake_dir:
        print(backends.native_root())
        return 0
    if arguments.kernel and name != "sim":
        raise ValueError(f"--kernel is for the 'sim' back end, got {name!r}")
    if name == "numpy":
        raise ValueError("the 'numpy' back end has no C library; pass --backend npu, sim or cpu")
    library = Path(backends.library(name).cdll._name)
    folder, headers = library.parent, library.parents[1] / "include"
    if name == "npu":
        cann = Path(os.environ.get("ASCEND_HOME_PATH", "/usr/local/Ascend/ascend-toolkit/latest"))
        runtime = [f"-I{cann / 'include'}", f"-L{cann / 'lib64'}", "-lnnopbase", "-lascendcl"]
    else:
        runtime = [f"-I{headers / 'shim'}"]
    ours = [f"-I{headers}", f"-L{folder}", f"-l{library.stem.removeprefix('lib')}", f"-Wl,-rpath,{folder}"]
    kernel = ["-std=c++17", "-ffp-contract=off", f"-I{headers / 'sim'}"] if arguments.kernel else []
    print(shlex.join(kernel + ours + runtime))
    return 0


def _rewrite(arguments: argparse.Namespace) -> int:
    script = backends.native_root() / "lib/cmake/geomops/op_sim/rewrite_launches.py"
    sys.stdout.buffer.write(runpy.run_path(str(script))["rewrite"](arguments.source, arguments.auto_sync))
    return 0


def _versions() -> str:
    return (
        f"geomops {geomops.__version__}, Python {platform.python_version()}, NumPy {np.__version__}, "
        f"ml_dtypes {importlib.metadata.version('ml_dtypes')}, {platform.system()} {platform.machine()}"
    )


def _describe(name: str) -> str:
    """Raises RuntimeError if the back end is missing, or if calls on it would fail."""
    if name == "numpy":
        return "plain NumPy"
    if name == "cpu":
        return f"SIMD kernels, level {backends.cpu_level()}"
    chip = backends.runtime(name).chip()
    if name == "npu":
        cann = os.environ.get("ASCEND_HOME_PATH", "an unknown folder")
        return f"{chip}, kernels for {backends.npu_family()}, CANN in {cann}"
    settings = [f"{key}={value}" for key, value in sorted(os.environ.items()) if key.startswith("GEOMOPS_SIM_")]
    return ", ".join([f"the Ascend C kernels on a simulated {chip}", *settings])
