# Configures and builds the project in this folder, and says what to do when that fails.
execute_process(COMMAND "${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_LIST_DIR}" -B "${BINARY_DIR}" -G "${GENERATOR}"
                        "-DCMAKE_MAKE_PROGRAM=${MAKE_PROGRAM}" -DCMAKE_BUILD_TYPE=Release -DFAMILY=${FAMILY}
                RESULT_VARIABLE failed)
if(NOT failed)
  execute_process(COMMAND "${CMAKE_COMMAND}" --build "${BINARY_DIR}" RESULT_VARIABLE failed)
endif()
if(failed)
  message(FATAL_ERROR "The npu back end did not build against the CANN at ASCEND_HOME_PATH=$ENV{ASCEND_HOME_PATH}. "
                      "It needs the toolkit, 8.5 or later (9.0 for the 950 and the 310P); the cause is above. "
                      "If that is 'out of jump/jumpc imm range', a kernel needs long jumps: give this family "
                      "-mllvm -cce-aicore-jump-expand=true in cmake/npu/CMakeLists.txt, as the 950 and the 310P have. "
                      "To go without the back end:\n"
                      "  pip install . --config-settings=cmake.define.GEOMOPS_BUILD_NPU=OFF\n"
                      "  cmake -DGEOMOPS_BUILD_NPU=OFF ...")
endif()
