# The kernels, built for the simulator. The device build compiles launch.asc itself.
add_library(op_kernel OBJECT)
op_sim_add_asc(op_kernel launch.asc)
target_link_libraries(op_kernel PUBLIC op_host_headers op_sim)
