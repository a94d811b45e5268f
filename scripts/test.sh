#!/usr/bin/env bash
# Installs geomops into .venv and runs the tests. Usage: scripts/test.sh [--all] [PYTEST ARGUMENT]...
# --all adds the slow tests, some on other chips, and the torch and torch_npu suites, which download several gigabytes.
set -euo pipefail
cd "$(dirname "$0")/.."

all=false
if [ "${1:-}" = --all ]; then
  all=true
  shift
fi

scripts/install.sh test -Ccmake.define.GEOMOPS_BUILD_TESTS=ON
export PATH="$PWD/.venv/bin:$PATH"
pytest=(pytest -q --numprocesses=auto --maxprocesses=8 --dist=worksteal)
if $all; then
  "${pytest[@]}" --slow "$@"
  "${pytest[@]}" --chips -m chips -k "kernel_loops or edge"
  scripts/test_torch.sh
else
  "${pytest[@]}" "$@"
fi
