"""The device build and the shim against CANN's own acl headers, which the torch-npu wheel carries."""

import importlib.util
import platform
import re
import shutil
from pathlib import Path

import pytest

from support.builds import ENTRIES, STRICT, configure_consumer, exported, run

TORCH_NPU = importlib.util.find_spec("torch_npu")
pytestmark = pytest.mark.skipif(TORCH_NPU is None, reason="torch-npu is not installed")


@pytest.fixture
def real_headers():
    return Path(TORCH_NPU.origin).parent / "include/third_party/acl/inc"


@pytest.fixture
def cann(repo, real_headers, tmp_path):
    """CANN's folders with its real acl/. The wheel has no aclnn/ and no compiler, so those are stand-ins."""
    home = tmp_path / "mock cann"
    links = {
        "include/acl": real_headers / "acl",
        "include/aclnn/acl_meta.h": repo / "acl_shim/include/aclnn/acl_meta.h",
        "include/aclnn/aclnn_base.h": repo / "acl_shim/include/aclnn/aclnn_base.h",
        "include/aclnn/opdev": repo / "acl_shim/include/opdev",
        "lib64/cmake/ASCConfig.cmake": Path(__file__).with_name("ASCConfig.cmake"),
    }
    for name, target in links.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).symlink_to(target)
    for library in ("libascendcl.so", "libnnopbase.so"):
        run("cc", "-shared", "-xc", "-", "-o", home / "lib64" / library)
    return home


def test_shim_has_the_real_signatures_and_constants(repo, real_headers):
    shim = (repo / "acl_shim/include/acl/acl.h").read_text()
    functions = re.findall(r"^((?:aclError|const char\*) (\w+)\([^;]*;)", shim, re.MULTILINE)
    constants = re.findall(r"(ACL_\w+) (?:= )?(-?\d+)", shim)
    assert {name for _, name in functions} == set(re.findall(r"(\w+)\(", shim))
    assert {name for name, _ in constants} == set(re.findall(r"\bACL_\w+", shim))

    # Using a name shows that it exists; declaring it again with C linkage shows that its type is the same.
    lines = ['#include "acl/acl.h"', *re.findall(r"^typedef [^{]*?;", shim, re.MULTILINE)]
    lines += [f'static_assert(sizeof(&{name})); extern "C" {declaration}' for declaration, name in functions]
    lines += [f"static_assert({name} == {value});" for name, value in constants]
    run("c++", "-std=c++17", "-fsyntax-only", f"-I{real_headers}", "-xc++", "-", stdin="\n".join(lines))


def test_examples_and_headers_compile_as_c99(repo, real_headers):
    sources = [*repo.glob("examples/*.c"), *(repo / "op_host/include").rglob("*.h")]
    run("cc", "-std=c99", *STRICT, "-fsyntax-only", f"-I{repo}/op_host/include", "-isystem", real_headers, *sources)


def install_chip(cann, name, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(cann / "lib64"))
    source = f'const char* aclrtGetSocName(void) {{ return "{name}"; }}'
    run("cc", "-shared", "-xc", "-", "-o", cann / "lib64/libascendcl.so", stdin=source)


@pytest.mark.parametrize(
    ("chip", "option", "said"),
    [
        ("Ascend910_9391", "", "for the A2 family"),
        ("Ascend950PR_9579", "", "for the 950 family"),
        ("Ascend950PR_9579", "310p", "for the 310P family"),
        ("Ascend910A", "", "This machine has no A2, A3, 950 or 310P"),
        ("Ascend910A", "910A", "GEOMOPS_NPU_FAMILY takes"),
    ],
)
def test_the_family_comes_from_the_option_or_else_the_chip(repo, cann, tmp_path, monkeypatch, chip, option, said):
    install_chip(cann, chip, monkeypatch)
    configure = ["cmake", "-S", repo, "-B", tmp_path / "build", "-DGEOMOPS_BACKENDS=", f"-DGEOMOPS_NPU_FAMILY={option}"]
    assert said in " ".join(run(*configure, fails=option == "910A", ASCEND_HOME_PATH=str(cann)).split())


@pytest.mark.parametrize(
    ("chip", "family", "arch"),
    [
        ("Ascend310P3", "310P", 2002),
        pytest.param("Ascend910B2", "A2", 2201, marks=pytest.mark.exhaustive),
        pytest.param("Ascend950DT_9581", "950", 3510, marks=pytest.mark.exhaustive),
    ],
)
def test_device_build_compiles_its_host_code_and_is_packaged(repo, cann, tmp_path, monkeypatch, chip, family, arch):
    install_chip(cann, chip, monkeypatch)
    build = tmp_path / "device build"
    environment = {"ASCEND_HOME_PATH": str(cann), "GEOMOPS_BUILD_DIR": str(build)}
    run("cmake", "-S", repo, "-B", build, "-DGEOMOPS_BACKENDS=", **environment)
    log = run(repo / "scripts/build_package.sh", tmp_path / "dist", **environment)
    compiled = re.findall(rf"bisheng .*--npu-arch=dav-{arch} --cce-auto-sync=off .*/(op_kernel/.*\.asc)", log)
    lacking = {"stack_ball_query/plain", *(["voxels"] if family == "310P" else [])}  # as docs/chips.md says
    absent = {repo / "op_kernel" / folder / "launch.asc" for folder in lacking}
    assert {repo / source for source in compiled} == set(repo.glob("op_kernel/**/*.asc")) - absent
    assert "[-W" not in log  # no compiler warning

    (archive,) = (tmp_path / "dist").glob(f"geomops-*-{family}-npu-linux-*.tar.gz")
    run("tar", "-xf", archive, "-C", tmp_path)
    op_api = tmp_path / "vendors/geomops/op_api"
    assert exported(op_api / "lib/libcust_opapi.so") == ENTRIES
    assert (op_api / "lib/npu_family.txt").read_text() == f"{family}\n"
    assert not (op_api / "include/shim").exists()
    configure_consumer(tmp_path / "app", repo / "examples/iou.c", "npu", CMAKE_PREFIX_PATH=str(op_api), **environment)

    run("cmake", "--install", build, "--prefix", tmp_path / "wheel")
    library = tmp_path / "wheel/lib/libcust_opapi.so"
    assert exported(library) == ENTRIES
    assert library.with_name("npu_family.txt").exists()
    # The stand-in compiles no kernel, so each launch is undefined. They must all be this family's.
    launches = re.findall(r"Launch\w+<\(geomops::Family\)(\d+)>", run("nm", "--demangle", "--dynamic", library))
    assert set(launches) == {str(arch)}
    assert "SONAME" not in run("readelf", "--dynamic", library)
    assert b"[ERROR] [geomops]" in library.read_bytes()  # it was built with GEOMOPS_WITH_CANN


@pytest.mark.parametrize(("family", "long_jumps"), [("A2", False), ("950", True), ("310P", True)])
def test_kernels_get_long_jumps_where_the_vendor_gives_them(repo, cann, tmp_path, family, long_jumps):
    run("cmake", "-S", repo / "cmake/npu", "-B", tmp_path, "-GNinja", f"-DFAMILY={family}", ASCEND_HOME_PATH=str(cann))
    commands = run("ninja", "-C", tmp_path, "-t", "commands").splitlines()
    kernels = [command for command in commands if command.startswith("echo bisheng")]
    assert kernels
    assert [each for each in commands if " -mllvm -cce-aicore-jump-expand=true " in each] == kernels * long_jumps


def test_a_failed_build_names_the_cure_for_a_long_jump(repo, cann, tmp_path):
    (cann / "lib64/cmake/ASCConfig.cmake").unlink()
    options = f"-DBINARY_DIR={tmp_path}", "-DGENERATOR=Ninja", "-DMAKE_PROGRAM=ninja", "-DFAMILY=A2"
    said = run("cmake", *options, "-P", repo / "cmake/npu/build.cmake", fails=True, ASCEND_HOME_PATH=str(cann))
    assert re.search("out of jump/jumpc imm range.*-cce-aicore-jump-expand=true", " ".join(said.split()))


def test_the_graph_library_and_its_example_build(repo, cann, real_headers, tmp_path):
    """The wheel has GE's headers for prototypes and sessions, but not custom_op.h, and none of its libraries."""
    configure = "cmake", "-S", repo / "op_graph", "-B", tmp_path / "build"
    environment = {"ASCEND_HOME_PATH": str(cann), "LDFLAGS": "-Wl,--unresolved-symbols=ignore-all"}
    assert "CANN 9.1 or later" in run(*configure, fails=True, **environment)
    for folder in "ge", "graph":
        shutil.copytree(real_headers / folder, cann / "include" / folder)
    header = (repo / "tests/op_graph/include/graph/custom_op.h").read_text()
    (cann / "include/graph/custom_op.h").write_text(re.sub(r"struct ShapeInferOp.*?};", "", header, flags=re.DOTALL))
    assert "CANN 9.1 or later" in run(*configure, fails=True, **environment)  # that is 9.0's
    (cann / "include/graph/custom_op.h").write_text(header)
    for library in "lowering", "register", "gert", "graph", "graph_base", "ge_runner", "ge_compiler":
        (cann / f"lib64/lib{library}.so").symlink_to("libascendcl.so")
    run(*configure, **environment)
    assert "[-W" not in run("cmake", "--build", tmp_path / "build")
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "vendor")
    assert (tmp_path / f"vendor/op_graph/lib/linux/{platform.machine()}/libgeomops_graph.so").exists()
    assert (tmp_path / "vendor/op_graph/include/geomops_graph.h").exists()
