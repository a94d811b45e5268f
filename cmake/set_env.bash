# shellcheck shell=bash
# Source this file to let torch_npu, mmcv, the loader and CMake find the operators.
_geomops="$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)"
export ASCEND_CUSTOM_OPP_PATH="$_geomops${ASCEND_CUSTOM_OPP_PATH:+:$ASCEND_CUSTOM_OPP_PATH}"
export LD_LIBRARY_PATH="$_geomops/op_api/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export CMAKE_PREFIX_PATH="$_geomops/op_api${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
unset _geomops
