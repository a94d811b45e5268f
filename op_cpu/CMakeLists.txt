# The cpu back end. Each operator is compiled for each instruction set and each type, into a namespace named after them.

# PyPI has no xsimd, but pythran ships its headers.
if(NOT XSIMD_INCLUDE_DIR)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(u.find_spec('pythran').origin, end='')"
    OUTPUT_VARIABLE pythran ERROR_QUIET)
  cmake_path(GET pythran PARENT_PATH XSIMD_INCLUDE_DIR)
endif()
if(NOT EXISTS "${XSIMD_INCLUDE_DIR}/xsimd/xsimd.hpp")
  message(FATAL_ERROR "The cpu back end needs xsimd 14: `pip install 'pythran>=0.19'`, or set XSIMD_INCLUDE_DIR.")
endif()

file(GLOB shared CONFIGURE_DEPENDS *.cpp lib/*/*.cpp)
file(GLOB operators CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp)
add_library(op_cpu OBJECT ${shared} ${operators})
target_include_directories(op_cpu SYSTEM PRIVATE ${XSIMD_INCLUDE_DIR})
target_link_libraries(op_cpu PUBLIC Threads::Threads PRIVATE op_host_headers)
# Optimised in every build type. The standard library's helpers are then inlined: an out-of-line copy would be shared
# between levels, and the linker might keep the one that this CPU cannot run.
target_compile_options(op_cpu PRIVATE -O3 -fno-trapping-math -Wno-psabi)
# Except under the sanitizers, where -O3 takes four times as long to compile.
target_compile_options(op_cpu PRIVATE $<$<CONFIG:Sanitize>:-Og>)

function(add_variant namespace real)
  foreach(source IN LISTS operators)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/${namespace}/${source})
    file(CONFIGURE OUTPUT ${wrapper}
      CONTENT "#define GEOMOPS_LEVEL ${namespace}\n#define GEOMOPS_REAL ${real}\n#include \"op_cpu/${source}\"\n")
    set_source_files_properties(${wrapper} PROPERTIES COMPILE_OPTIONS "${ARGN}")
    target_sources(op_cpu PRIVATE ${wrapper})
  endforeach()
endfunction()

list(REMOVE_ITEM operators voxels/neighbors.cpp)  # scalar code on integers
add_variant(baseline_float64 double)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # GCC 12 warns about its own AVX-512 header. The other levels compile the same source with every warning on.
  set(avx512_options -mavx512f -mavx512cd -mavx512dq -mavx512vl -mavx512bw -w)
  add_variant(avx2 float -mavx2)
  add_variant(avx2_float64 double -mavx2)
  add_variant(avx512 float ${avx512_options})
  add_variant(avx512_float64 double ${avx512_options})
endif()
