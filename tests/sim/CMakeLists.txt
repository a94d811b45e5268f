file(GLOB tests CONFIGURE_DEPENDS test_*.cpp)
add_executable(sim_tests ${tests} rig.cpp)
op_sim_add_asc(sim_tests families.asc ARCH 2002)
op_sim_add_asc(sim_tests families.asc ARCH 3510)
target_link_libraries(sim_tests PRIVATE harness op_sim)
target_compile_options(sim_tests PRIVATE -O0)  # they take longer to compile than to run

add_library(sim_timing MODULE)
op_sim_add_asc(sim_timing timing.asc)
op_sim_count_instructions(sim_timing)
target_link_libraries(sim_timing PRIVATE op_sim)
target_link_options(sim_timing PRIVATE LINKER:-Bsymbolic)
