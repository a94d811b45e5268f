"""What the device compiler refuses: each case is a faulty statement and its correct twin."""

import re
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

PROLOGUE = """\
#include <algorithm>
#include "kernel_operator.h"
using namespace AscendC;
template <typename T> using Local = const LocalTensor<T>&;
inline int Host(int i) { return i; }
__aicore__ inline int Device(int i) { return i; }
template <int kBytes> __aicore__ int Frame() { volatile char bytes[kBytes]; return bytes[0]; }
struct Virtual { __aicore__ virtual void Run(); };
"""
PARAMETERS = (
    "GM_ADDR gm, float& f, int i, unsigned u, half h, bfloat16_t b, Virtual& v,"
    " Local<float> floats, Local<int32_t> ints, Local<bfloat16_t> brains"
)

FOUND_IN_IR = [
    ("double arithmetic", "f = f * 0.1;", "f = f * 0.1F + float(0.1);"),
    ("double arithmetic", "f = i / 3.0;", "f = i / 3.0F;"),
    ("double arithmetic", "[&] { f += 0.1; }();", "[&] { f += 0.1F; }();"),
    ("unsigned or bool", "f = u;", "f = int(u);"),
    ("unsigned or bool", "u = f;", "u = int(f);"),
    ("unsigned or bool", "f = i * sizeof(f);", "f = int(i * sizeof(f));"),
    ("unsigned or bool", "f = i > 0;", "f = i > 0 ? 1.0F : 0.0F;"),
    ("unsigned or bool", "i = bool(f);", "i = f != 0;"),
    ("not __aicore__", "i = std::min(i, 3);", "i = i < 3 ? i : 3;"),
    ("not __aicore__", "Host(i);", "Device(i);"),
    ("not __aicore__", "delete new int;", "TQue<TPosition::VECIN, 1> queue;"),
    ("indirect call", "v.Run();", "Device(i);"),
    ("recursion", "SELF(gm, f, i, u, h, b, v, floats, ints, brains);", "Device(i);"),
    ("bytes of stack", "volatile char bytes[20000]; Frame<20000>();", "Frame<20000>(); Frame<20001>();"),
    ("drops or adds __gm__", "auto* p = (float*)gm;", "auto* p = (__gm__ float*)gm;"),
    ("raw access", "i = *gm;", "GlobalTensor<uint8_t> t; t.SetGlobalBuffer(gm); i = t.GetValue(0);"),
]
REFUSED_BY_CLANG = [
    ("h = h + h;", "h = float(h) + float(h);"),
    ("f = h * 2.0F;", "f = float(h) * 2.0F;"),
    ("f = float(b);", "f = ToFloat(b);"),
    ("uint8_t* p = gm;", "GM_ADDR p = gm;"),
    ("GlobalTensor<float>().SetGlobalBuffer(&f);", "GlobalTensor<float>().SetGlobalBuffer((__gm__ float*)gm);"),
    ("UnaryRepeatParams p{1, 1, u, 8};", "UnaryRepeatParams p{1, 1, uint8_t(u), 8};"),
    ("Adds(floats, floats, 1, i);", "Adds(floats, floats, 1.0F, i);"),
    ("PipeBarrier<PIPE_S>();", "PipeBarrier<PIPE_V>();"),
]
FIRST_LINE = PROLOGUE.count("\n") + 1


@pytest.fixture
def check(repo):
    assert shutil.which("clang++"), "this check needs clang++"

    def run(*arguments):
        command = [sys.executable, repo / "op_sim" / "check_device_code.py", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    return run


def source(folder, statements):
    """A file with one device function to a line."""
    lines = [f"__aicore__ void SELF({PARAMETERS}) {{ {statement} }}\n" for statement in statements]
    path = folder / "cases.asc"
    path.write_text(PROLOGUE + "".join(line.replace("SELF", f"Case{i}") for i, line in enumerate(lines)))
    return path


def test_our_kernels_pass(check, repo, build_dir):
    sources = (build_dir / "op_kernel" / "sources.txt").read_text().splitlines()
    assert sources
    for arch, source in (line.split(" ", 1) for line in sources):
        result = check("--forced-inlining", source, f"-I{repo}", f"-D__NPU_ARCH__={arch}")
        assert result.returncode == 0, result.stdout + result.stderr


def test_twins_pass(check, tmp_path):
    result = check(source(tmp_path, [case[-1] for case in FOUND_IN_IR + REFUSED_BY_CLANG]))
    assert result.returncode == 0, result.stdout + result.stderr


def test_faults_are_found(check, tmp_path):
    result = check(source(tmp_path, [faulty for _, faulty, _ in FOUND_IN_IR]))
    assert result.returncode == 1
    for line, (problem, faulty, _) in enumerate(FOUND_IN_IR, FIRST_LINE):
        assert re.search(rf"cases.asc:{line}: .*{problem}", result.stdout), faulty


def test_inlining_is_demanded_on_request(check, tmp_path):
    path = tmp_path / "calls.asc"
    path.write_text(
        '#include "kernel_operator.h"\n'
        "__aicore__ inline void Hinted() {}\n"
        "__aicore__ __attribute__((always_inline)) inline void Forced() { Hinted(); }\n"
        "__global__ __vector__ void Entry() { Forced(); }\n"
    )
    assert check(path).returncode == 0
    result = check("--forced-inlining", path)
    assert result.returncode == 1
    assert re.findall(r"calls.asc:(\d+): .*always_inline", result.stdout) == ["2"]


@pytest.mark.parametrize(("arch", "lines"), [(2201, []), (2002, ["4", "5"])])
def test_the_310p_has_rules_of_its_own(check, tmp_path, arch, lines):
    path = tmp_path / "rules.asc"
    path.write_text(
        '#include "kernel_operator.h"\n'
        "struct Pair { int first, second; }; constexpr Pair kPair{1, 2}; constexpr int kNumber = 3;\n"
        "__aicore__ inline int Sum(const Pair& pair, const int& number) { return pair.first + number; }\n"
        "__aicore__ int GlobalStruct() { return Sum(kPair, 3); }\n"
        "__aicore__ int LargeFrame() { volatile char bytes[20000]; return bytes[0]; }\n"
        "__aicore__ int GlobalNumber() { return Sum({1, 2}, kNumber); }\n"
    )
    assert re.findall(r"rules.asc:(\d+): ", check(path, f"-D__NPU_ARCH__={arch}").stdout) == lines


def test_faults_do_not_compile(check, tmp_path):
    result = check(source(tmp_path, [faulty for faulty, _ in REFUSED_BY_CLANG]))
    assert result.returncode == 1
    for line, (faulty, _) in enumerate(REFUSED_BY_CLANG, FIRST_LINE):
        assert re.search(rf"cases.asc:{line}:\d+: (error|note: in instantiation)", result.stderr), faulty
