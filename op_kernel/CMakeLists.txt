# The kernels, built for the simulator. The device build, in cmake/npu, compiles the same files.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.asc)
add_library(op_kernel OBJECT)
foreach(source IN LISTS sources)
  op_sim_add_asc(op_kernel "${source}")
endforeach()
target_link_libraries(op_kernel PUBLIC root_headers op_sim)

# The checks of device code and of synchronisation start from this list, so that they miss nothing that is built.
list(JOIN sources "\n" lines)
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/sources.txt" "${lines}\n")
