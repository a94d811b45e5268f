add_library(op_host_headers INTERFACE)
target_include_directories(op_host_headers INTERFACE include)
target_link_libraries(op_host_headers INTERFACE acl_shim_headers)

# A library takes op_host, the entries and their checks, and one of the other two.
add_library(op_host OBJECT aclnn_iou.cpp aclnn_nms.cpp aclnn_stack_ball_query.cpp array.cpp executor.cpp tensor.cpp)
target_link_libraries(op_host PUBLIC op_host_headers)

if("sim" IN_LIST GEOMOPS_BACKENDS)
  file(GLOB ascend_sources CONFIGURE_DEPENDS ascend/*.cpp)
  add_library(op_host_ascend OBJECT ${ascend_sources})
  target_link_libraries(op_host_ascend PUBLIC op_host_headers)
endif()

if("cpu" IN_LIST GEOMOPS_BACKENDS)
  add_library(op_host_cpu OBJECT cpu/run_plan.cpp)
  target_link_libraries(op_host_cpu PUBLIC op_host_headers)
endif()
