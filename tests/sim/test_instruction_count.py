"""The compiler launcher that counts a kernel's instructions, with each compiler and host that it serves."""

import shutil

import pytest

from support.builds import run

HASH = """
[[gnu::always_inline]] inline unsigned {name}(unsigned steps) {{
  unsigned hash = 1;
  for (unsigned step = 0; step < steps; ++step) hash = (hash ^ (hash >> 3)) * 31 + step;
  return hash;
}}
"""
KERNEL = f"""
#include "op_sim/inlined.h"
{HASH.format(name="Own")}
extern "C" unsigned Kernel(unsigned own, unsigned foreign) {{ return Own(own) ^ Foreign(foreign); }}
"""
MAIN = r"""
extern "C" int printf(const char*, ...);
extern "C" unsigned Kernel(unsigned, unsigned);
static unsigned total;
extern "C" void geomopsSimCountInstructions(unsigned count) { total += count; }
static void Print(unsigned own, unsigned foreign) {
  total = 0;
  const unsigned hash = Kernel(own, foreign);
  printf("%u %u\n", hash, total);
}
int main() { Print(1000, 1000), Print(2000, 1000), Print(1000, 2000); }
"""
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]


def hash_of(steps):
    value = 1
    for step in range(steps):
        value = ((value ^ (value >> 3)) * 31 + step) % 2**32
    return value


@pytest.mark.parametrize("options", ["-O0 -g", "-O3 -fPIC -Werror"])
@pytest.mark.parametrize(
    ("compiler", "coverage", "emulator"),
    [
        ("g++", "trace-pc", []),
        ("clang++", "trace-pc,bb,no-prune", []),
        ("aarch64-linux-gnu-g++", "trace-pc", QEMU),
        ("clang++ --target=aarch64-linux-gnu", "trace-pc,bb,no-prune", QEMU),
    ],
)
def test_counts_the_kernel_and_not_the_simulator(repo, tmp_path, compiler, coverage, emulator, options):
    for program in (compiler.split()[0], *(["qemu-aarch64", "aarch64-linux-gnu-g++"] if emulator else [])):
        if shutil.which(program) is None:
            pytest.skip(f"needs {program}")
    folder = tmp_path / "my kernel"
    (folder / "op_sim").mkdir(parents=True)
    (folder / "op_sim" / "inlined.h").write_text(HASH.format(name="Foreign"))
    launcher = ["sh", repo / "op_sim" / "cmake" / "count_instructions.sh", coverage]
    for name, text in (("kernel.asc", KERNEL), ("main", MAIN)):
        source = folder / f"{name}.cpp"
        source.write_text(text)
        assert not run(*launcher, *compiler.split(), *options.split(), "-o", folder / f"{name}.o", "-c", source)
    run(*compiler.split(), "-o", folder / "main", folder / "kernel.asc.o", folder / "main.o")

    hashes, counts = zip(*(map(int, line.split()) for line in run(*emulator, folder / "main").splitlines()))
    assert hashes == (0, *2 * [hash_of(1000) ^ hash_of(2000)])
    assert 4 <= (counts[1] - counts[0]) / 1000 <= 40
    assert counts[2] == counts[0]
