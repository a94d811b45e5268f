#!/usr/bin/env bash
# Checks format, lint, types and the manual's links.
# Run `scripts/test.sh --all` first: this uses its build and its torch environment.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/.venv/bin:$PATH"
pip install --quiet ruff==0.17.8 mypy==2.5.0 clang-format==23.1.5 clang-tidy==23.1.7
.venv-torch/bin/pip install --quiet matplotlib

ruff check .
ruff format --check .
mypy --python-executable .venv-torch/bin/python
scripts/build_manual.sh
git ls-files -z '*.c' '*.cpp' '*.h' '*.asc' | xargs -0 clang-format --dry-run --Werror

# The kernels are checked through the simulator's copy of each launch.asc. The other copies repeat op_cpu for each
# level, and the kernels for each family; of those, the plain ball query and the 310P's primitives are enough.
python -c 'import json; print(*sorted({unit["file"] for unit in json.load(open("build/compile_commands.json"))}), sep="\n")' |
  grep -Ev '/build/op_cpu/|_(3510|3003|3113)_|untimed_2002_' |
  xargs -d '\n' -n 4 -P "$(nproc)" clang-tidy -p build --quiet --extra-arg=-Wno-unknown-warning-option
