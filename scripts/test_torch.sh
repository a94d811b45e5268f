#!/usr/bin/env bash
# Runs the suites that need torch on what scripts/test.sh built and installed; `scripts/test.sh --all` calls this.
# torch_npu has an environment of its own, because it pins a torch beside which torchvision does not load.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/.venv/bin:$PATH"

environment() {
  local folder=$1
  shift
  [ -x "$folder/bin/pip" ] || python -m venv "$folder"
  "$folder/bin/pip" install --quiet --no-compile numpy ml_dtypes wrapt pytest "$@"
}

# The environments borrow the installed package, which holds nothing that depends on torch's version.
mkdir -p build/site
ln -sfn "$(python -c 'import geomops; print(geomops.__path__[0])')" build/site/geomops
export PYTHONPATH="$PWD/build/site"
# The tensors are tiny, and spinning OpenMP threads would only slow a busy machine.
export OMP_NUM_THREADS=1
# pip compiled nothing, so without a cache each process would spend 10 s on compiling torch.
unset PYTHONDONTWRITEBYTECODE

environment .venv-torch torch==2.14.1 torchvision==0.29.1 onnx onnxruntime onnxscript shapely
.venv-torch/bin/pytest -q tests/torch tests/shared/test_docs.py

scripts/ports_environment.sh .venv-ports .venv-torch
.venv-ports/bin/python -m pytest -q tests/ports
PYTHONPATH="$PWD/.venv-ports/newest_mmcv:$PYTHONPATH" .venv-ports/bin/python -m pytest -q tests/ports/test_mmcv*.py
PYTHONPATH="$PWD/.venv-ports/real_spconv:$PYTHONPATH" .venv-ports/bin/python -m pytest -q tests/ports/test_sparse.py

environment .venv-torch-npu torch==2.13.0 torch-npu==2.13.0 protobuf pyyaml
cann="$PWD/build/fake_cann"
for suite in torch_npu op_graph; do  # torchair and npugraph_ex do not load into one process
  ASCEND_CUSTOM_OPP_PATH="$cann" LD_LIBRARY_PATH="$cann/op_api/lib" .venv-torch-npu/bin/pytest -q "tests/$suite"
done
.venv-torch-npu/bin/pytest -q --slow tests/builds/test_real_headers.py
