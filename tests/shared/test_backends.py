"""Which back end runs, and what a missing one says."""

import shutil
from pathlib import Path

import pytest

import geomops
from geomops._runtime import backends
from support.builds import run
from support.common import A, output_of, run_python


@pytest.fixture
def bare_package(tmp_path):
    """A folder with the package as an install without a compiler leaves it."""
    shutil.copytree(
        Path(geomops.__file__).parent, tmp_path / "geomops", ignore=shutil.ignore_patterns("lib", "include")
    )
    return tmp_path


def test_the_native_back_ends_were_built():
    assert geomops.available_backends()[-3:] == ["sim", "cpu", "numpy"]


def test_the_argument_beats_the_environment_which_beats_the_default(monkeypatch):
    monkeypatch.delenv("GEOMOPS_BACKEND", raising=False)
    assert backends.host_place(None) is backends.host_place("cpu")
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    assert backends.host_place(None) is backends.host_place("sim")
    assert backends.host_place("numpy") is not backends.host_place("sim")


def test_a_misspelt_environment_variable_is_an_error(monkeypatch):
    monkeypatch.setenv("GEOMOPS_BACKEND", "simulator")
    with pytest.raises(ValueError, match=r"GEOMOPS_BACKEND must be one of .* got 'simulator'"):
        geomops.iou([A], [A])


@pytest.mark.parametrize("package", ["torch", "ml_dtypes"])
def test_importing_and_calling_leave_slow_imports_alone(tmp_path, package):
    (tmp_path / f"{package}.py").write_text("raise SystemExit('imported')")
    assert output_of("-c", f"import geomops; print(geomops.iou([{A}], [{A}]))", cwd=tmp_path) == "[[1.]]\n"


def test_without_native_libraries_numpy_takes_over(bare_package):
    script = f"import geomops as g; g.set_num_threads(2); print(g.available_backends(), g.iou([{A}], [{A}]))"
    assert output_of("-c", script, cwd=bare_package, ASCEND_CUSTOM_OPP_PATH="") == "['numpy'] [[1.]]\n"


@pytest.mark.parametrize(("name", "cure"), [("cpu", "install g++"), ("sim", "install g++"), ("npu", "CANN 8.5")])
def test_a_missing_back_end_is_an_error_with_a_cure(bare_package, name, cure):
    script = f"import geomops; geomops.iou([{A}], [{A}])"
    result = run_python("-c", script, cwd=bare_package, GEOMOPS_BACKEND=name, ASCEND_CUSTOM_OPP_PATH="")
    assert f"the '{name}' back end is not available" in result.stderr and cure in result.stderr


def test_a_broken_library_is_not_a_quiet_switch(bare_package):
    (bare_package / "geomops/lib").mkdir()
    (bare_package / "geomops/lib/libgeomops_cpu.so").write_text("damaged")
    result = run_python("-c", f"import geomops; geomops.iou([{A}], [{A}])", cwd=bare_package)
    assert "libgeomops_cpu.so" in result.stderr and "reinstall" in result.stderr


@pytest.mark.parametrize(
    ("name", "library", "cure"),
    [
        ("cpu", "geomops/lib/libgeomops_cpu.so", "reinstall geomops"),
        ("npu", "geomops/lib/libcust_opapi.so", "reinstall geomops"),
        ("npu", "vendor/op_api/lib/libcust_opapi.so", "take it off ASCEND_CUSTOM_OPP_PATH"),
    ],
)
@pytest.mark.parametrize(("symbol", "said"), [("geomopsVersion", "9.9.9"), ("other", "an older release")])
def test_a_library_of_another_version_is_refused(bare_package, name, library, cure, symbol, said):
    path = bare_package / library
    path.parent.mkdir(parents=True)
    source = f'void geomopsLastError(void) {{}} const char* {symbol}(void) {{ return "9.9.9"; }}'
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", path, stdin=source)
    script = f"import geomops; geomops.iou([{A}], [{A}], backend={name!r})"
    result = run_python("-c", script, cwd=bare_package, ASCEND_CUSTOM_OPP_PATH=str(bare_package / "vendor"))
    assert f"{library} is from {said}, but this is geomops {geomops.__version__}; " in result.stderr
    assert cure in result.stderr


@pytest.mark.skipif("npu" in geomops.available_backends(), reason="needs a machine without CANN")
def test_npu_passes_over_other_vendors_and_is_never_the_simulator(tmp_path):
    for vendor in "other", "ours":
        (tmp_path / vendor / "op_api/lib").mkdir(parents=True)
    (tmp_path / "other/op_api/lib/libcust_opapi.so").write_text("not ours")
    shutil.copy(backends.library("sim").cdll._name, tmp_path / "ours/op_api/lib/libcust_opapi.so")
    vendors = f"{tmp_path / 'other'}:{tmp_path / 'ours'}:"
    result = run_python("-m", "geomops", "info", "--backend", "npu", ASCEND_CUSTOM_OPP_PATH=vendors)
    assert result.returncode == 1 and "libnnopbase.so" in result.stdout and "set_env.sh" in result.stdout


@pytest.mark.parametrize(("threads", "exception"), [(0, ValueError), (-2, ValueError), (1.5, TypeError)])
def test_bad_thread_counts(threads, exception):
    with pytest.raises(exception, match=f"n must be .* got {threads}"):
        geomops.set_num_threads(threads)
