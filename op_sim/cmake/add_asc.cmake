# Also installed, for find_package(geomops).

# op_sim_count_instructions(<target>)
# Makes the target's kernels count their instructions, for the slow scalar reading of docs/estimates.md.
function(op_sim_count_instructions target)
  set(coverage_GNU trace-pc)
  set(coverage_Clang trace-pc,bb,no-prune)
  set(coverage "${coverage_${CMAKE_CXX_COMPILER_ID}}")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/count_instructions.sh")
  get_property(launcher TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER)
  find_program(OP_SIM_AWK awk)
  set(host "${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}")
  if(NOT coverage OR NOT OP_SIM_AWK OR NOT host MATCHES "^Linux (x86_64|aarch64)$")
    message(WARNING "${target} counts no instructions: that takes awk, and g++ or clang++ on x86-64 or aarch64 Linux.")
  elseif(NOT script IN_LIST launcher)
    set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER sh "${script}" ${coverage} ${launcher})
  endif()
endfunction()

# op_sim_add_asc(<target> <file.asc> [AUTO_SYNC] [ARCH <number>] [DEFINITIONS <name=value>...])
# Builds an Ascend C source into a target that links op_sim. AUTO_SYNC stands for the compiler's --cce-auto-sync,
# and ARCH for its --npu-arch=dav-<number>: it sets __NPU_ARCH__, which is otherwise 2201.
function(op_sim_add_asc target file)
  cmake_parse_arguments(PARSE_ARGV 2 arg AUTO_SYNC ARCH DEFINITIONS)
  if(NOT arg_ARCH)
    set(arg_ARCH 2201)
  elseif(NOT arg_ARCH MATCHES "^(1001|2002|2201|3003|3113|3510)$")
    message(FATAL_ERROR "ARCH takes 2201, 3510, 2002, 1001, 3003 or 3113, got '${arg_ARCH}'")
  endif()
  get_filename_component(source "${file}" ABSOLUTE)
  get_filename_component(folder "${source}" DIRECTORY)
  get_filename_component(name "${source}" NAME)
  get_filename_component(parent "${folder}" NAME)  # files in different folders may share a name
  set(output "${CMAKE_CURRENT_BINARY_DIR}/${target}_${arg_ARCH}_${parent}_${name}.cpp")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/rewrite_launches.py")
  file(GLOB scripts "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/*")
  if(NOT TARGET Python::Interpreter)
    find_package(Python 3.9 REQUIRED COMPONENTS Interpreter)
  endif()
  add_custom_command(
    OUTPUT "${output}"
    COMMAND Python::Interpreter -I -S "${script}" "${source}" "${output}" $<$<BOOL:${arg_AUTO_SYNC}>:--auto-sync>
    DEPENDS "${source}" ${scripts}
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${output}")
  set_source_files_properties("${output}" PROPERTIES
    INCLUDE_DIRECTORIES "${folder}" COMPILE_DEFINITIONS "__NPU_ARCH__=${arg_ARCH};${arg_DEFINITIONS}")
endfunction()
