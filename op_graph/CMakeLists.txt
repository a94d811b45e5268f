# libgeomops_graph.so, which GE loads, and its example. A project of its own: see docs/graphs.md.
cmake_minimum_required(VERSION 3.20)
project(geomops_graph LANGUAGES CXX)

set(cann "$ENV{ASCEND_HOME_PATH}")
if(EXISTS "${cann}/include/graph/custom_op.h")  # 9.0 has the header, but not this class
  file(STRINGS "${cann}/include/graph/custom_op.h" shape_inference REGEX "ShapeInferOp")
endif()
if(NOT shape_inference)
  message(FATAL_ERROR "GE's custom operators need CANN 9.1 or later; source its set_env.sh. ASCEND_HOME_PATH is '${cann}'.")
endif()

set(CMAKE_CXX_STANDARD 17)
add_compile_definitions(_GLIBCXX_USE_CXX11_ABI=0)  # as GE's own libraries are built
add_compile_options(-Wall -Wextra)
include_directories(include .. ../op_host/include)
include_directories(SYSTEM "${cann}/include" "${cann}/include/aclnn" "${cann}/include/external")
link_directories("${cann}/lib64")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(geomops_graph MODULE ${sources})
target_link_libraries(geomops_graph PRIVATE -Wl,--no-as-needed lowering register gert -Wl,--as-needed nnopbase dl)
install(TARGETS geomops_graph DESTINATION op_graph/lib/linux/${CMAKE_SYSTEM_PROCESSOR})
install(DIRECTORY include DESTINATION op_graph)

add_executable(ball_query_graph ../examples/ball_query_graph.cpp)
target_link_libraries(ball_query_graph PRIVATE graph ge_runner ge_compiler ascendcl graph_base)
