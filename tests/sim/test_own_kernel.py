"""A user's own kernel, against the installed package. test_install.py runs the manual's commands on a wheel."""

import ctypes
import shlex
import sys

import pytest

import geomops
from support.builds import REPO, run, simulator_manual

MANUAL = simulator_manual()
KERNEL = MANUAL["cpp"]


def command(*arguments, fails=False):
    return run(sys.executable, "-m", "geomops", *arguments, fails=fails)


def compile_source(folder, source, *options, fails=False):
    (folder / "double.asc").write_text(source)
    plain = command("rewrite", "--auto-sync", folder / "double.asc")
    flags = shlex.split(command("flags", "--kernel"))
    return run("c++", "-xc++", "-", *flags, *options, "-o", folder / "double", stdin=plain, fails=fails)


@pytest.mark.slow
def test_with_cmake(tmp_path):
    folder = tmp_path / "my kernel"
    folder.mkdir()
    prefix = command("flags", "--cmake-dir").strip()

    def build_and_run(cmake, source, fails):
        (folder / "CMakeLists.txt").write_text(cmake)
        (folder / "double.asc").write_text(source)
        run("cmake", "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
        run("cmake", "--build", folder / "build")
        return run(folder / "build" / "double", fails=fails).replace(f"{folder}/", "")

    assert build_and_run(MANUAL["cmake"], KERNEL, fails=False) == "42\n"

    without_wait = KERNEL.replace("WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);", "")
    report = build_and_run(MANUAL["cmake"], without_wait, fails=True)
    assert report.strip() in (REPO / "docs" / "simulator.md").read_text().replace("\n", " ")

    report = build_and_run(MANUAL["cmake"].replace(" AUTO_SYNC", ""), KERNEL, fails=True)
    assert "no PipeBarrier<PIPE_V> after Muls at double.asc:19" in report


@pytest.mark.slow
def test_as_a_subdirectory(tmp_path):
    cmake = MANUAL["cmake"].replace("geomops::op_sim", "op_sim")
    cmake = cmake.replace("find_package(geomops REQUIRED COMPONENTS sim)", f'add_subdirectory("{REPO}/op_sim" op_sim)')
    (tmp_path / "CMakeLists.txt").write_text(cmake)
    (tmp_path / "double.asc").write_text("""
        #include "kernel_operator.h"
        #include "op_sim/device.h"
        __global__ __aicore__ void Greet() { AscendC::printf("core %d, %g\\n", AscendC::GetBlockIdx(), half(0.5F)); }
        int main() {
          op_sim::Stream stream;
          Greet<<<2, nullptr, &stream>>>();
          return stream.Synchronize().has_value();
        }
    """)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build")
    run("cmake", "--build", tmp_path / "build")
    assert run(tmp_path / "build" / "double") == "core 0, 0.5\ncore 1, 0.5\n"


def test_launches_are_rewritten_line_for_line(tmp_path):
    source = tmp_path / "launches.asc"
    source.write_text("a::B<1, c>\n  <<<n >> 1, 0, s>>>(x);\n// as in <<<...>>>\nD<<<1, nullptr, s>>>();\n")
    first, second, comment, third = command("rewrite", source).splitlines()[2:]
    assert first.startswith('::op_sim::Launcher("a::B<1, c>"')
    assert (second, comment) == ("  n >> 1, 0, s)(x);", "// as in <<<...>>>")
    assert third.startswith('::op_sim::Launcher("D"')


def test_bad_requests_are_refused(tmp_path):
    assert "--kernel is for the 'sim' back end" in command("flags", "--kernel", "--backend", "cpu", fails=True)
    assert "missing.asc" in command("rewrite", tmp_path / "missing.asc", fails=True)


@pytest.mark.slow
def test_sync_all_says_why_it_is_missing(tmp_path):
    errors = compile_source(tmp_path, KERNEL.replace("TPipe pipe;", "TPipe pipe; SyncAll();"), fails=True)
    assert "split the kernel into two launches" in errors


@pytest.mark.slow
def test_output_that_was_never_stored_is_a_fault(tmp_path):
    source = KERNEL.replace("aclrtMemcpy(device,", "// ").replace("Double<<<8, 0, nullptr>>>", "// ")
    compile_source(tmp_path, source)
    report = "never stored: 8192 of the 8192 bytes"
    assert report in run(tmp_path / "double", fails=True)
    assert run(tmp_path / "double", GEOMOPS_SIM_UNSTORED="warn").startswith(f"op_sim warning: {report}")


@pytest.mark.slow
def test_other_chips_have_no_estimate(tmp_path, monkeypatch):
    source = KERNEL.replace("int main()", 'extern "C" int Run()').replace(
        "aclrtFree(device);", "return aclrtFree(device);"
    )
    compile_source(tmp_path, source, "-D__NPU_ARCH__=2002", "-shared", "-fPIC")
    monkeypatch.setenv("GEOMOPS_SIM_SOC", "Ascend310P3")
    with geomops.sim.profile() as profile:
        assert ctypes.CDLL(str(tmp_path / "double")).Run() == 0
    assert str(profile) == "Time is estimated for Atlas A2 and A3 only, and a kernel ran on the Ascend310P3."
    with pytest.raises(RuntimeError, match="A2 and A3 only"):
        _ = profile.microseconds
