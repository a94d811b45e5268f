#!/usr/bin/env bash
# Installs this checkout into .venv. Usage: scripts/install.sh EXTRAS [PIP OPTION]...
# The native code is built in build/, so demo.sh and test.sh share it and a second run compiles only what changed.
set -euo pipefail
cd "$(dirname "$0")/.."
extras=$1
shift

if [ ! -x .venv/bin/pip ]; then
  "${PYTHON:-python3}" -m venv .venv
  .venv/bin/pip install --quiet 'pip>=23.1'
fi
export PATH="$PWD/.venv/bin:$PATH"

# An isolated build would find its tools and headers in a new folder each time, and so compile everything again.
pip install --quiet 'scikit-build-core>=0.11' cmake ninja
# Only the xsimd headers of pythran are wanted, and its dependencies conflict with torch's.
pip install --quiet --no-deps 'pythran>=0.19'
echo "Building geomops; the first time takes a few minutes."
rm -rf build/wheel
pip wheel --quiet --no-deps --no-build-isolation -Cbuild-dir=build --wheel-dir build/wheel "$@" .
wheel=$(echo build/wheel/*.whl)
pip install --quiet --no-deps --force-reinstall "$wheel"
pip install --quiet --no-warn-conflicts "$wheel${extras:+[$extras]}"
