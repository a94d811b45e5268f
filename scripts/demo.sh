#!/usr/bin/env bash
# Installs geomops into .venv, runs the Ascend C kernels on the simulator and draws the result in demo.svg.
# Arguments go to `geomops demo`.
set -euo pipefail
root=$(dirname "$0")/..

"$root/scripts/install.sh" "" -Ccmake.define.GEOMOPS_BUILD_TESTS=OFF
exec "$root/.venv/bin/geomops" demo --backend sim "$@"
