#!/usr/bin/env bash
# Makes or updates the environment of tests/ports. Usage: scripts/ports_environment.sh FOLDER TORCH_ENVIRONMENT
# It sees the packages of the other environment, so that torch is not installed a second time.
set -euo pipefail
lists=$(dirname "$0")/../tests/ports
folder=$1
torch_python=$2/bin/python

site_packages() { "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }
install() { "$folder/bin/python" -m pip install --quiet --no-compile --no-warn-conflicts "$@"; }

[ -x "$folder/bin/python" ] || "$torch_python" -m venv --without-pip "$folder"
site_packages "$torch_python" >"$(site_packages "$folder/bin/python")/torch_environment.pth"
install --requirement "$lists/requirements.txt"
install --no-deps --requirement "$lists/packages.txt"
install --no-deps --upgrade --target "$folder/newest_mmcv" mmcv-lite==2.2.0
if [ "$(uname -m)" = x86_64 ]; then  # it has no other wheel
  install --no-deps --upgrade --target "$folder/real_spconv" spconv==2.3.8 cumm==0.7.11 ccimport lark ninja pccm portalocker pybind11
fi
