# Also usable alone, by add_subdirectory from another project: see docs/simulator.md.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
add_library(op_sim OBJECT ${sources})
# The files share heavy headers: compiling them in two batches takes a third of the time.
set_target_properties(op_sim PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
target_include_directories(op_sim PUBLIC include PRIVATE ..)
target_compile_features(op_sim PUBLIC cxx_std_17)
# The same bytes are read as many types, and the lane loops vectorise only if they need not preserve traps.
target_compile_options(op_sim PUBLIC -ffp-contract=off PRIVATE -fno-strict-aliasing -fno-trapping-math)
find_package(Threads REQUIRED)
target_link_libraries(op_sim PUBLIC Threads::Threads)

include(cmake/add_asc.cmake)
