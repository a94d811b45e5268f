#!/usr/bin/env bash
# Builds the manual and the API reference into build/manual/docs/index.html. A broken link fails it.
set -euo pipefail
cd "$(dirname "$0")/.."

# The reference imports geomops.torch. This is the environment of the torch tests, if they have run.
[ -x .venv-torch/bin/pip ] || python3 -m venv .venv-torch
.venv-torch/bin/pip install --quiet torch==2.14.1 numpy ml_dtypes wrapt sphinx myst-parser furo
PYTHONPATH=python .venv-torch/bin/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/manual
