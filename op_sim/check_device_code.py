#!/usr/bin/env python3
"""Finds, with clang, what the Ascend C compiler refuses and a host compiler accepts.

The source is compiled to LLVM IR with `__aicore__` as a section and `__gm__` as an address space. Then every
device function is searched, along with the implicit members and lambdas that it calls.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

OP_SIM = Path(__file__).resolve().parent
STACK_BYTES = {"2201": 32 * 1024, "3510": 32 * 1024}  # by __NPU_ARCH__, as the vendor's builds set it
OTHER_STACK_BYTES = 16000
KEEP_CALLS = ["-Xclang", "-disable-llvm-passes"]  # even -O0 would inline what is always_inline

WIDE_FLOAT = r"(double|x86_fp80|fp128)"
REFUSED_INSTRUCTIONS = {
    rf"= (fadd|fsub|fmul|fdiv|fneg|fcmp \w+|fptosi|load) {WIDE_FLOAT}[ ,]|= (fpext|sitofp) .* to {WIDE_FLOAT}": (
        "double arithmetic at run time"
    ),
    r"= (uitofp|fptoui) |%tobool\d* = fcmp ": "a cast between a float and an unsigned or bool value",
    r"= addrspacecast ": "a cast that drops or adds __gm__",
    r"\b(call|invoke) [^@]*%[\w.]+\(": "a virtual or indirect call",
    r"\b(load|store) [^,]+, [^,]*addrspace\(1\)\*? %": "a raw access to global memory, which the simulator cannot see",
}
CALL = re.compile(r"\b(?:call|invoke) [^@]*@\"?([\w.$]+)\"?\(")
API = re.compile(r"_ZNK?(7AscendC|6op_sim|4half|10bfloat16_t)|_Z11GetTPipePtr|llvm\.|__clang_call_terminate")
# Constructors, destructors, assignments and lambdas, outside the standard library.
IMPLICIT = re.compile(r"_Z(?!N?K?St).*(C[12]E|D[12]Ev|aSE|cl[EI])")


@dataclass
class Function:
    header: str
    body: list[str]

    @property
    def on_device(self) -> bool:
        return 'section "aicore"' in self.header

    @property
    def callees(self) -> list[str]:
        return [name for line in self.body for name in CALL.findall(line)]


class Module:
    """A translation unit as LLVM IR, with each function's frame size."""

    def __init__(self, ir: str, stack_usage: str, arch: str) -> None:
        definitions = re.findall(r'^(define [^@]*@"?([\w.$]+)"?\([^\n]*)\n(.*?)^}', ir, re.MULTILINE | re.DOTALL)
        self.functions = {name: Function(header, body.splitlines()) for header, name, body in definitions}
        self.metadata = dict(re.findall(r"^(!\d+) = (.*)", ir, re.MULTILINE))
        self.attributes = dict(re.findall(r"^attributes (#\d+) = (.*)", ir, re.MULTILINE))
        self.frames = {name: int(size) for name, size in re.findall(r":([\w.$]+)\t(\d+)\t", stack_usage)}
        self.stacks: dict[str, int] = {}
        self.stack_limit = STACK_BYTES.get(arch, OTHER_STACK_BYTES)
        # The 310P has no pointer that may lead to both global memory and the stack. Constant numbers and arrays pass.
        structs = re.findall(r"^(@_Z\w+) = [\w ]*(?:constant|global) %", ir, re.MULTILINE)
        self.refused = dict(REFUSED_INSTRUCTIONS)
        if arch == "2002":
            self.refused.update({rf"{name}\b": "the address of a global struct" for name in structs})

    def _field(self, node: str, name: str) -> str:
        match = re.search(rf'\b{name}: ("[^"]*"|[^,)]+)', self.metadata.get(node, ""))
        return match[1].strip('"') if match else ""

    def place(self, line: str) -> str:
        """The file and line that an instruction or a definition comes from."""
        node = "".join(re.findall(r"!dbg (!\d+)", line))
        file = self._field(node, "file") or self._field(self._field(node, "scope"), "file")
        return f"{self._field(file, 'filename')}:{self._field(node, 'line')}"

    def left_out_of_line(self) -> Iterator[str]:
        """The device functions that are called, and that the compiler is free not to inline."""
        called = {name for function in self.functions.values() if function.on_device for name in function.callees}
        for name, function in self.functions.items():
            attributes = [self.attributes[group] for group in re.findall(r" (#\d+)", function.header)]
            if function.on_device and name in called and "alwaysinline" not in "".join(attributes):
                yield f"{self.place(function.header)}: a device function without always_inline"

    def findings(self, name: str, callers: tuple[str, ...] = ()) -> Iterator[str]:
        """Searches a function and all that it calls, once each."""
        if name in self.stacks:
            return
        function = self.functions[name]
        deepest = 0
        for line in function.body:
            for pattern, problem in self.refused.items():
                if re.search(pattern, line):
                    yield f"{self.place(line)}: {problem}"
            for callee in CALL.findall(line):
                defined = self.functions.get(callee)
                if callee in (*callers, name):
                    yield f"{self.place(line)}: recursion"
                elif defined and (defined.on_device or (IMPLICIT.match(callee) and not API.match(callee))):
                    yield from self.findings(callee, (*callers, name))
                    deepest = max(deepest, self.stacks[callee])
                elif not API.match(callee):
                    yield f"{self.place(line)}: a call to {callee}, which is not __aicore__"
        self.stacks[name] = self.frames[name] + deepest
        if deepest <= self.stack_limit < self.stacks[name]:
            yield f"{self.place(function.header)}: {self.stacks[name]} bytes of stack, past {self.stack_limit}"


def compile_module(source: Path, flags: list[str]) -> Module:
    clang = os.environ.get("CLANGXX", "clang++")
    with tempfile.TemporaryDirectory() as folder:
        plain, ir = Path(folder, "kernel.cpp"), Path(folder, "kernel.ll")
        rewrite = OP_SIM / "cmake" / "rewrite_launches.py"
        subprocess.run([sys.executable, rewrite, source, plain], check=True)
        options = ["-std=c++17", "-DOP_SIM_DEVICE_CHECK", f"-I{OP_SIM / 'include'}", f"-I{source.parent}", *flags]
        emit = ["-S", "-emit-llvm", "-gline-tables-only", "-fno-discard-value-names", "-ferror-limit=0"]
        subprocess.run([clang, *options, *emit, *KEEP_CALLS, plain, "-o", ir], check=True)
        subprocess.run([clang, "-c", "-fstack-usage", *KEEP_CALLS, ir, "-o", ir.with_suffix(".o")], check=True)
        arch = ["2201", *re.findall(r"__NPU_ARCH__=(\d+)", " ".join(flags))][-1]
        return Module(ir.read_text(), ir.with_suffix(".su").read_text(), arch)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="CLANGXX names another clang++.")
    parser.add_argument("--forced-inlining", action="store_true", help="demand always_inline on device functions")
    parser.add_argument("source", type=Path, help="an .asc file")
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="compiler flags, such as -I and -D")
    arguments = parser.parse_args()
    try:
        module = compile_module(arguments.source.resolve(), arguments.flags)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{arguments.source} was not checked: {error}")
    device = [name for name, function in module.functions.items() if function.on_device]
    if not device:
        sys.exit(f"{arguments.source} has no device function")
    findings = dict.fromkeys(finding for name in device for finding in module.findings(name))
    if arguments.forced_inlining:
        findings.update(dict.fromkeys(module.left_out_of_line()))
    for finding in findings:
        print(finding)
    print(f"{len(findings)} findings in {len(module.stacks)} functions; {max(module.stacks.values())} bytes of stack")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
