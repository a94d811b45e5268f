# What lies behind the entries on the device's side, a part at a time: each operator's tiling, the kernels' shared
# pieces, and the host code that only a build with CANN has, over a stand-in for its runtime.
file(GLOB tests CONFIGURE_DEPENDS test_*.cpp ../*/tiling.cpp)
set(host "${PROJECT_SOURCE_DIR}/op_host")
add_executable(ascend_tests ${tests} "${host}/executor.cpp" "${host}/ascend/chip.cpp"
               "$<FILTER:$<TARGET_OBJECTS:op_host_ascend>,EXCLUDE,/(ascend|chip).cpp.o$>"
               "$<FILTER:$<TARGET_OBJECTS:op_host>,INCLUDE,/(tensor|waiting_plans).cpp.o$>"
               "$<FILTER:$<TARGET_OBJECTS:acl_shim>,INCLUDE,/descriptors.cpp.o$>")
foreach(family A2 950 310P)
  geomops_add_asc(ascend_tests test_primitives.asc ${family})
endforeach()
target_link_libraries(ascend_tests PRIVATE harness op_host_headers op_sim)
target_compile_definitions(ascend_tests PRIVATE GEOMOPS_WITH_CANN GEOMOPS_DEVICE_ARCH=2201)
target_compile_options(ascend_tests PRIVATE -O0)  # they take longer to compile than to run
