#!/usr/bin/env bash
# Runs the C-level tests under AddressSanitizer with UBSan, and the concurrent ones under ThreadSanitizer.
# Usage: scripts/sanitize.sh [address] [thread]      Needs cmake, ninja and pythran, as scripts/install.sh leaves in .venv.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/.venv/bin:$PATH"

# check FOLDER SANITIZERS PATTERN: runs the tests whose name or file matches, but not the slow ones.
check() {
  local build=build-$1 flags="-fsanitize=$2 -fno-sanitize-recover=all -Og -g1"
  cmake -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=Sanitize -DCMAKE_CXX_FLAGS="$flags" -DGEOMOPS_BUILD_TESTS=ON \
    -DGEOMOPS_BUILD_NPU=OFF --log-level=WARNING
  cmake --build "$build" --target c_tests_sim c_tests_cpu --parallel "$(nproc)"
  local tests
  mapfile -t tests < <("$build/tests/c/c_tests_cpu" --list | grep -v ^Slow | grep "$3" | cut -d ' ' -f 1)
  "$build/tests/c/c_tests_sim" "${tests[@]}" &
  local status=0
  "$build/tests/c/c_tests_cpu" "${tests[@]}" || status=$?
  wait $!
  return "$status"
}

(($#)) || set -- address thread
for kind in "$@"; do
  case $kind in
    address) # One test asks for more memory than there is.
      ASAN_OPTIONS=allocator_may_return_null=1 GEOMOPS_FUZZ_FIRST=1000 GEOMOPS_FUZZ_CASES=${GEOMOPS_FUZZ_CASES:-200} \
        check asan address,undefined,float-cast-overflow . ;;
    thread)
      TSAN_OPTIONS=halt_on_error=1 check tsan thread 'test_streams.cpp\|^Concurrent' ;;
    *)
      echo "usage: $0 [address] [thread]" >&2
      exit 2 ;;
  esac
done
