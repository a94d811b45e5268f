# op_graph with a stand-in for GE, where the operator package has it. The prototypes need GE's real headers.
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/op_graph/*.cpp")
list(FILTER sources EXCLUDE REGEX "/prototypes.cpp$")
add_library(geomops_graph MODULE ge.cpp ${sources})
target_include_directories(geomops_graph PRIVATE include)
target_link_libraries(geomops_graph PRIVATE geomops_sim op_host_headers root_headers ${CMAKE_DL_LIBS})
target_compile_options(geomops_graph PRIVATE -Og)  # it takes longer to compile than to run
set_target_properties(geomops_graph PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fake_cann/op_graph/lib/linux/${CMAKE_SYSTEM_PROCESSOR}")
