add_library(harness STATIC harness.cpp)
target_include_directories(harness PUBLIC ${PROJECT_SOURCE_DIR})

# The same tests for each library, through its exported symbols alone.
file(GLOB tests CONFIGURE_DEPENDS test_*.cpp)
add_library(c_tests OBJECT ${tests} call.cpp fuzz.cpp heap.cpp reference.cpp tensor.cpp)
target_link_libraries(c_tests PUBLIC harness op_host_headers Threads::Threads)
target_compile_options(c_tests PRIVATE -Og)  # they take longer to compile than to run
foreach(backend IN LISTS GEOMOPS_BACKENDS)
  add_executable(c_tests_${backend})
  target_link_libraries(c_tests_${backend} PRIVATE c_tests geomops_${backend})
endforeach()
