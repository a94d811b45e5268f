add_library(acl_shim_headers INTERFACE)
target_include_directories(acl_shim_headers INTERFACE include)

# A library takes acl_shim and one of the two devices.
add_library(acl_shim OBJECT capture.cpp core_limits.cpp descriptors.cpp memory.cpp runtime.cpp streams.cpp thread_state.cpp)
target_link_libraries(acl_shim PUBLIC root_headers acl_shim_headers Threads::Threads)

foreach(backend IN LISTS GEOMOPS_BACKENDS)
  add_library(acl_shim_${backend} OBJECT ${backend}_device.cpp)
  target_link_libraries(acl_shim_${backend} PUBLIC root_headers acl_shim_headers)
endforeach()
if(TARGET acl_shim_sim)
  target_link_libraries(acl_shim_sim PRIVATE op_sim)
endif()
