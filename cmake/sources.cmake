# Adds the C++ in and below each folder, less the other system's. A folder is compiled as one unit,
# because the standard headers take longer than our code. So its private names must all differ.
function(cudnnshim_add_folders target)
  set(other_system windows)
  if(WIN32)
    set(other_system linux)
  endif()
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    list(FILTER sources EXCLUDE REGEX "_${other_system}\\.cpp$")
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    target_sources(${target} PRIVATE ${sources})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# For code that runs once in a process. It compiles in half the time.
macro(cudnnshim_optimise_for_size)
  string(REGEX REPLACE "-O[23]" "-Os" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
endmacro()
