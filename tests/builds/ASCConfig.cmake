# Stands in for CANN's ASC language: an .asc file becomes an empty object, and the host compiler links.
list(APPEND CMAKE_MODULE_PATH "${CMAKE_BINARY_DIR}/asc")
file(WRITE "${CMAKE_BINARY_DIR}/asc/CMakeTestASCCompiler.cmake" "set(CMAKE_ASC_COMPILER_WORKS 1)")
file(WRITE "${CMAKE_BINARY_DIR}/asc/CMakeDetermineASCCompiler.cmake" [[
  find_program(CMAKE_ASC_COMPILER c++)
  set(CMAKE_ASC_COMPILER_ENV_VAR ASC)
  file(WRITE "${CMAKE_PLATFORM_INFO_DIR}/CMakeASCCompiler.cmake" "set(CMAKE_ASC_SOURCE_FILE_EXTENSIONS asc)")
]])
file(WRITE "${CMAKE_BINARY_DIR}/asc/CMakeASCInformation.cmake" [[
  set(CMAKE_ASC_OUTPUT_EXTENSION .o)
  set(CMAKE_INCLUDE_FLAG_ASC -I)
  set(CMAKE_ASC_COMPILE_OBJECT "echo bisheng <FLAGS> <SOURCE>" "<CMAKE_ASC_COMPILER> -x c++ -c /dev/null -o <OBJECT>")
  set(CMAKE_SHARED_LIBRARY_SONAME_ASC_FLAG -Wl,-soname,)
  set(CMAKE_ASC_CREATE_SHARED_LIBRARY
      "<CMAKE_ASC_COMPILER> -shared <LINK_FLAGS> <SONAME_FLAG><TARGET_SONAME> -o <TARGET> <OBJECTS> <LINK_LIBRARIES>")
]])
