"""What the tests of installed and packaged builds share."""

import os
import subprocess

EXAMPLE_OUTPUT = "0.5000 1.0000 0.1429\n0.0000 0.0000 0.1429\n"  # 100/200, 100/100 and 25/175
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
OPERATORS = ["Iou", "StackBallQuery", "GeomStackBallQuery", "NonMaxSuppression", "GeomNonMaxSuppression", "GeomNms"]
ENTRIES = {f"aclnn{name}{phase}" for name in OPERATORS for phase in ("GetWorkspaceSize", "")} | {
    "geomopsLastError",
    "geomopsDestroyExecutor",
}


def run(*command, fails=False, stdin="", **environment):
    """All that the command printed."""
    result = subprocess.run(
        command,
        input=stdin,
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
        check=False,
    )
    assert (result.returncode != 0) == fails, result.stdout
    return result.stdout


def exported(library):
    """Without the packed forms of the entries, which only the Python package calls."""
    symbols = {line.split()[-1] for line in run("nm", "--dynamic", "--defined-only", library).splitlines()}
    return symbols - {f"geomopsPacked_{symbol}" for symbol in symbols}


def configure_consumer(folder, example, backend, **options):
    """A user's CMake project that builds the example into folder/build/example."""
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(consumer C)
        find_package(geomops 0.1 REQUIRED COMPONENTS {backend})
        add_executable(example "{example}")
        target_link_libraries(example PRIVATE geomops::{backend})
    """)
    return run("cmake", "-S", folder, "-B", folder / "build", **options)
