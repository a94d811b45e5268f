# A program for each operator, linked with its tiling function and nothing else.
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
foreach(test IN LISTS tests)
  get_filename_component(name "${test}" NAME_WE)
  string(REGEX REPLACE "_test$" "" operator "${name}")
  add_executable(${operator}_tiling_test "${test}" "${PROJECT_SOURCE_DIR}/op_host/${operator}/tiling.cpp")
  target_link_libraries(${operator}_tiling_test PRIVATE op_host_headers)
endforeach()
