# Sets npu_family: GEOMOPS_NPU_FAMILY, or else that of this machine's chip, or else A2.
set(buildable A2 950 310P)  # those for which the vendor shows a direct build of .asc files
string(TOUPPER "${GEOMOPS_NPU_FAMILY}" npu_family)
if(npu_family STREQUAL "")
  set(cann "$ENV{ASCEND_HOME_PATH}")
  try_run(ran compiled "${PROJECT_BINARY_DIR}/installed_family" "${CMAKE_CURRENT_LIST_DIR}/installed_family.cpp"
          CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR};${cann}/include" CXX_STANDARD 17
          LINK_LIBRARIES "${cann}/lib64/libascendcl.so" RUN_OUTPUT_VARIABLE output)
  if(compiled AND output MATCHES "family=([A-Za-z0-9]+)")
    set(npu_family ${CMAKE_MATCH_1})
  endif()
  if(NOT npu_family IN_LIST buildable)
    message(WARNING "This machine has no A2, A3, 950 or 310P, so the device library is built for A2 and A3. "
                    "GEOMOPS_NPU_FAMILY chooses another family.")
    set(npu_family A2)
  endif()
elseif(NOT npu_family IN_LIST buildable)
  message(FATAL_ERROR "GEOMOPS_NPU_FAMILY takes A2 (which serves A3 too), 950 or 310P, got '${GEOMOPS_NPU_FAMILY}'.")
endif()
message(STATUS "The device library is for the ${npu_family} family")
