#!/usr/bin/env bash
# Cross-builds the cpu back end for aarch64 (NEON) and runs the C-level tests under qemu-user.
# Needs Debian's g++-aarch64-linux-gnu and qemu-user, and cmake, ninja and pythran as scripts/install.sh leaves in .venv.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/.venv/bin:$PATH"

cmake -B build-aarch64 -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DGEOMOPS_BACKENDS=cpu -DGEOMOPS_BUILD_NPU=OFF -DGEOMOPS_BUILD_TESTS=ON
cmake --build build-aarch64 --target c_tests_cpu --parallel "$(nproc)"
export GEOMOPS_FUZZ_CASES=${GEOMOPS_FUZZ_CASES:-50}  # for each entry; qemu is slow
program=(qemu-aarch64 -L /usr/aarch64-linux-gnu build-aarch64/tests/c/c_tests_cpu)
"${program[@]}" --list | grep -v ^Slow | cut -d ' ' -f 1 | xargs -n 10 -P "$(nproc)" "${program[@]}"
