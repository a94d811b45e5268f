"""C and C++ programs against the libraries inside the Python package."""

import shlex
import sys
from pathlib import Path

import pytest

import geomops
from support.builds import ENTRIES, EXAMPLE_OUTPUT, STRICT, configure_consumer, exported, run

PACKAGE = Path(geomops.__file__).parent
LANGUAGES = pytest.mark.parametrize("compiler", [["cc", "-std=c99", "-xc"], ["c++", "-xc++"]], ids=["c99", "cpp"])
LIBRARIES = pytest.mark.parametrize("library", ["sim", "cpu"])


def flags(*options):
    return run(sys.executable, "-m", "geomops", "flags", *options).strip()


@LANGUAGES
@LIBRARIES
def test_example_builds_with_the_printed_flags(repo, tmp_path, library, compiler):
    program = tmp_path / "example"
    run(*compiler, *STRICT, repo / "examples/iou.c", *shlex.split(flags("--backend", library)), "-o", program)
    assert run(program) == EXAMPLE_OUTPUT


@LANGUAGES
def test_headers_compile_alone_and_together(repo, compiler):
    headers = [str(path) for path in sorted({*PACKAGE.glob("include/**/*.h")} - {*PACKAGE.glob("include/sim/**/*.h")})]
    assert len(headers) == len([*repo.glob("op_host/include/**/*.h"), *repo.glob("acl_shim/include/acl*/*.h")])
    check = [*compiler, *STRICT, "-fsyntax-only", f"-I{PACKAGE}/include", f"-I{PACKAGE}/include/shim"]
    run(*check, *headers)
    for order in (headers, headers[::-1]):
        run(*check, "-", stdin="".join(f'#include "{header}"\n' for header in order))


@LIBRARIES
def test_find_package(repo, tmp_path, library):
    project = tmp_path / "consumer"
    configure_consumer(project, repo / "examples/iou.c", library, CMAKE_PREFIX_PATH=flags("--cmake-dir"))
    run("cmake", "--build", project / "build")
    assert run(project / "build/example") == EXAMPLE_OUTPUT


@LIBRARIES
def test_only_c_names_and_the_simulator_are_exported(library):
    symbols = exported(PACKAGE / f"lib/libgeomops_{library}.so")
    assert symbols >= ENTRIES
    ours = ("acl", "geomops", "_ZN6op_sim") if library == "sim" else ("acl", "geomops")
    assert [symbol for symbol in symbols if not symbol.startswith(ours)] == []
