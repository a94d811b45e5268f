# The families of chips, as the kernels' own headers declare them.
set(family_header "${CMAKE_CURRENT_LIST_DIR}/../op_kernel/arch/family.h")
file(STRINGS "${family_header}" lines REGEX "^  k[A-Za-z0-9]+ = [0-9]+,")
foreach(line IN LISTS lines)
  string(REGEX MATCH "k([A-Za-z0-9]+) = ([0-9]+)" line "${line}")
  set(arch_of_${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
endforeach()

# The families to build an .asc file for: those that the launch.h beside it lists.
function(geomops_families_of source result)
  get_filename_component(folder "${source}" DIRECTORY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/launch.h")
  file(READ "${folder}/launch.h" text)
  string(REGEX MATCH "constexpr Families<[^>]+>" declaration "${text}")
  string(REGEX MATCHALL "Family::k[A-Za-z0-9]+" families "${declaration}")
  list(TRANSFORM families REPLACE Family::k "")
  if(NOT families)
    message(FATAL_ERROR "${folder}/launch.h must list its chips, as in `constexpr Families<Family::kA2> kXFamilies;`")
  endif()
  set(${result} ${families} PARENT_SCOPE)
endfunction()

# Builds an .asc file for the simulator. Each family's copy gets a namespace of its own, or the linker would keep one.
function(geomops_add_asc target source family)
  op_sim_add_asc(${target} "${source}" ARCH ${arch_of_${family}} DEFINITIONS kernel=kernel_${family})
endfunction()
