add_library(harness STATIC harness.cpp)
target_link_libraries(harness PUBLIC root_headers)

# The same tests for each library, through its exported symbols alone. Each operator brings a c_case.cpp.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB cases CONFIGURE_DEPENDS ../*/c_case.cpp)
list(FILTER sources EXCLUDE REGEX "/harness.cpp$")
add_library(c_tests OBJECT ${sources} ${cases})
# Most of the time goes into the headers, so the shared files are compiled as one.
set_target_properties(c_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(heap.cpp ${cases} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(c_tests PUBLIC harness op_host_headers Threads::Threads)
target_compile_options(c_tests PRIVATE -Og)  # they take longer to compile than to run
foreach(backend IN LISTS GEOMOPS_BACKENDS)
  add_executable(c_tests_${backend})
  target_link_libraries(c_tests_${backend} PRIVATE c_tests geomops_${backend})
endforeach()
