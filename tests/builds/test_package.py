"""The operator package, as a machine without CANN makes it."""

import os
import platform
import sys
import tarfile

import pytest

import geomops
from support.builds import ENTRIES, EXAMPLE_OUTPUT, configure_consumer, exported, run

pytestmark = pytest.mark.skipif("ASCEND_HOME_PATH" in os.environ, reason="with CANN the package is the device build")


def test_package_installs_anywhere_and_runs_the_example(repo, build_dir, tmp_path):
    run(repo / "scripts/build_package.sh", tmp_path / "made here", GEOMOPS_BUILD_DIR=str(build_dir))
    (archive,) = (tmp_path / "made here").iterdir()
    assert archive.name == f"geomops-{geomops.__version__}-sim-linux-{platform.machine()}.tar.gz"

    with tarfile.open(archive) as contents:  # by number, so that it holds whoever made the package
        assert {(member.uid, member.uname) for member in contents} == {(0, "")}

    prefix = tmp_path / "a prefix's name"
    prefix.mkdir()
    run("tar", "-xf", archive, "-C", prefix)
    vendor = prefix / "vendors/geomops"
    assert exported(vendor / "op_api/lib/libcust_opapi.so") == ENTRIES

    # With our library loaded, mmcv's dlopen of the bare name must still find another vendor's.
    run("cc", "-shared", "-xc", "-", "-o", tmp_path / "libcust_opapi.so", stdin="void Theirs(void) {}")
    load_both = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); ctypes.CDLL('libcust_opapi.so').Theirs"
    run(sys.executable, "-c", load_both, vendor / "op_api/lib/libcust_opapi.so", LD_LIBRARY_PATH=str(tmp_path))

    names = ["ASCEND_CUSTOM_OPP_PATH", "LD_LIBRARY_PATH", "CMAKE_PREFIX_PATH"]
    script = f'set -u; source "$1"; printenv {" ".join(names)}'
    before = {"ASCEND_CUSTOM_OPP_PATH": "/other", "LD_LIBRARY_PATH": "", "CMAKE_PREFIX_PATH": ""}
    values = run("bash", "-c", script, "bash", vendor / "bin/set_env.bash", **before).splitlines()
    assert values == [f"{vendor}:/other", f"{vendor}/op_api/lib", f"{vendor}/op_api"]
    environment = dict(zip(names, values))

    project = tmp_path / "consumer"
    configure_consumer(project, repo / "examples/iou.c", "sim", **environment)
    run("cmake", "--build", project / "build")
    assert run(project / "build/example") == EXAMPLE_OUTPUT

    refusal = configure_consumer(tmp_path / "misled", repo / "examples/iou.c", "npu", fails=True, **environment)
    assert "no usable npu back end" in " ".join(refusal.split())


def test_a_failed_device_build_names_the_option_that_skips_it(repo, tmp_path):
    (tmp_path / "cann").mkdir()
    broken = {"ASCEND_HOME_PATH": str(tmp_path / "cann")}
    configure = ["cmake", "-S", repo, "-B", tmp_path / "build", "-DGEOMOPS_BACKENDS="]
    run(*configure, **broken)
    assert "-DGEOMOPS_BUILD_NPU=OFF" in run("cmake", "--build", tmp_path / "build", fails=True, **broken)
    run(*configure, "-DGEOMOPS_BUILD_NPU=OFF", **broken)
    run("cmake", "--build", tmp_path / "build", **broken)


def test_other_systems_get_no_native_back_end(repo, tmp_path):
    run("cmake", "-S", repo, "-B", tmp_path, "-DCMAKE_SYSTEM_NAME=Darwin")
    run("cmake", "--build", tmp_path)
    assert not (tmp_path / "lib").exists()
