# libcust_opapi.so for the chips of FAMILY. A project of its own, because find_package(ASC) blanks the release flags.
cmake_minimum_required(VERSION 3.20)
include(../families.cmake)
set(CMAKE_ASC_ARCHITECTURES dav-${arch_of_${FAMILY}})
set(cann "$ENV{ASCEND_HOME_PATH}")
find_package(ASC REQUIRED HINTS "${cann}/compiler/tikcpp/ascendc_kernel_cmake" "${cann}/lib64/cmake")
project(geomops_npu LANGUAGES ASC CXX)

get_filename_component(root ../.. REALPATH)  # the compiler matches kernels to files by real path
file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${root}/op_host/*.cpp")
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS "${root}/op_kernel/*.asc")
foreach(source IN LISTS kernels)
  geomops_families_of("${source}" families)
  if(FAMILY IN_LIST families)
    list(APPEND sources "${source}")
  endif()
endforeach()
add_library(cust_opapi SHARED ${sources})
# Every vendor's library has this file name. With it as our SONAME, the loader would hand ours to whoever asks for theirs.
set_target_properties(cust_opapi PROPERTIES LINKER_LANGUAGE ASC CXX_STANDARD 17 SKIP_BUILD_RPATH ON NO_SONAME ON)
target_compile_definitions(cust_opapi PRIVATE GEOMOPS_WITH_CANN GEOMOPS_DEVICE_ARCH=${arch_of_${FAMILY}})

# Ours come first: CANN has headers of the same names in aclnnop/.
target_include_directories(cust_opapi PRIVATE "${root}" "${root}/op_host/include" "${cann}/include" "${cann}/include/aclnn")
# The kernels synchronise by hand, so that what the simulator checks is what runs.
target_compile_options(cust_opapi PRIVATE -O3 -fPIC -ffp-contract=off
                       "$<$<COMPILE_LANGUAGE:ASC>:--npu-arch=${CMAKE_ASC_ARCHITECTURES};--cce-auto-sync=off>")
# A plain jump has a 16-bit offset. The vendor's own builds allow longer ones for these chips.
if(FAMILY MATCHES "^(950|310P)$")
  target_compile_options(cust_opapi PRIVATE "$<$<COMPILE_LANGUAGE:ASC>:SHELL:-mllvm -cce-aicore-jump-expand=true>")
endif()

find_library(ACL_RUNTIME NAMES acl_rt ascendcl HINTS "${cann}/lib64" REQUIRED)
find_library(ACL_DESCRIPTORS nnopbase HINTS "${cann}/lib64" REQUIRED)
target_link_libraries(cust_opapi PRIVATE "${ACL_RUNTIME}" "${ACL_DESCRIPTORS}" stdc++)
target_link_options(cust_opapi PRIVATE "-Wl,--version-script=${root}/cmake/entries.map")
