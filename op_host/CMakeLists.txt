add_library(op_host_headers INTERFACE)
target_include_directories(op_host_headers INTERFACE include)
target_link_libraries(op_host_headers INTERFACE root_headers acl_shim_headers)

# The entries and their checks, which every library takes.
file(GLOB entry_sources CONFIGURE_DEPENDS *.cpp */aclnn*.cpp)
add_library(op_host OBJECT ${entry_sources})
target_link_libraries(op_host PUBLIC op_host_headers)

# All the rest plans for the device.
if("sim" IN_LIST GEOMOPS_BACKENDS)
  file(GLOB_RECURSE ascend_sources CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM ascend_sources ${entry_sources})
  add_library(op_host_ascend OBJECT ${ascend_sources})
  target_link_libraries(op_host_ascend PUBLIC op_host_headers)
endif()
