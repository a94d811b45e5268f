# The kernels, built for the simulator once for each family. The device build, in cmake/npu, compiles the same files.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.asc)
add_library(op_kernel OBJECT)
add_library(op_kernel_untimed OBJECT)
set(lines "")
foreach(source IN LISTS sources)
  geomops_families_of("${source}" families)
  foreach(family IN LISTS families)
    if(family STREQUAL A2)
      geomops_add_asc(op_kernel "${source}" ${family})
    else()
      geomops_add_asc(op_kernel_untimed "${source}" ${family})
    endif()
    string(APPEND lines "${arch_of_${family}} ${source}\n")
  endforeach()
endforeach()
target_link_libraries(op_kernel PUBLIC root_headers op_sim)
target_link_libraries(op_kernel_untimed PUBLIC root_headers op_sim)

# Time is estimated only for A2, so the other copies count no instructions, and are compiled the quickest way:
# forced inlining alone would triple the time.
op_sim_count_instructions(op_kernel)
target_compile_options(op_kernel_untimed PRIVATE -Og)
target_compile_definitions(op_kernel_untimed PRIVATE GEOMOPS_DEVICE=inline)

# The checks of device code and of synchronisation start from this list, so that they miss nothing that is built.
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/sources.txt" "${lines}")
