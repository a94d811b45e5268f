#!/usr/bin/env bash
# Makes the operator package: the device build where CANN is set up, and the simulator build elsewhere.
# Usage: scripts/build_package.sh [OUTPUT_DIR]      (default: dist; GEOMOPS_BUILD_DIR names a CMake build to reuse)
# GEOMOPS_NPU_FAMILY chooses the chips of a device build: A2, 950 or 310P. The default is this machine's.
set -euo pipefail
repo="$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)"
output="$(realpath -m -- "${1:-$repo/dist}")"

if [[ -n "${GEOMOPS_BUILD_DIR:-}" ]]; then
  build="$GEOMOPS_BUILD_DIR"
elif [[ -n "${ASCEND_HOME_PATH:-}" ]]; then
  build="$repo/build-package-npu"
  cmake -S "$repo" -B "$build" -DGEOMOPS_BACKENDS= "-DGEOMOPS_NPU_FAMILY=${GEOMOPS_NPU_FAMILY:-}"
else
  build="$repo/build-package-sim"
  cmake -S "$repo" -B "$build" -DGEOMOPS_BACKENDS=sim
fi

cmake --build "$build" --target package_contents --parallel "$(nproc)"
contents="$(mktemp -d)"
trap 'rm -r -- "$contents"' EXIT
cmake --install "$build" --component package --prefix "$contents"
mkdir -p -- "$output"
# Root unpacks files with the archive's owner, and torch_npu skips a library that belongs to another user than root.
tar -C "$contents" --owner=0 --group=0 --numeric-owner -czf "$output/$(<"$build/package_name").tar.gz" vendors
