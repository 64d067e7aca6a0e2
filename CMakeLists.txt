cmake_minimum_required(VERSION 3.22)
project(cudnnshim VERSION 0.1.0 LANGUAGES C CXX)

option(CUDNNSHIM_TESTS "Build the tests" OFF)
option(CUDNNSHIM_TOOLS "Build the command, and what Python's activate() calls" ${PROJECT_IS_TOP_LEVEL})
option(CUDNNSHIM_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(MSVC)
  message(FATAL_ERROR "cudnnshim has GNU assembly, which MSVC cannot compile: use a Windows package, or MinGW-w64")
endif()
add_compile_options(-Wall -Wextra -ffunction-sections)
if(MINGW)
  add_link_options(-static)
endif()

file(STRINGS symbols/data/levels.txt CUDNNSHIM_LEVELS REGEX "^[0-9]")
list(TRANSFORM CUDNNSHIM_LEVELS REPLACE " .*" "")
# The libraries are built into the layout that they are installed in.
set(CUDNNSHIM_STAGE ${PROJECT_BINARY_DIR}/stage)

# A header-only dependency. It is copied, because a cross compiler must not see the rest of the
# system's include folder.
function(cudnnshim_header_library name header package)
  find_path(CUDNNSHIM_${name}_INCLUDE ${name}/${header} PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH)
  if(NOT CUDNNSHIM_${name}_INCLUDE)
    message(FATAL_ERROR "${name}/${header} was not found: install it (on Debian, ${package}), "
                        "or set CMAKE_PREFIX_PATH to where it is")
  endif()
  file(COPY ${CUDNNSHIM_${name}_INCLUDE}/${name} DESTINATION ${PROJECT_BINARY_DIR}/third_party)
endfunction()
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/third_party)

include(cmake/sources.cmake)

add_subdirectory(symbols)
add_subdirectory(loader)
add_subdirectory(shim)
include(cmake/licences.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/archive.cmake)
endif()
if(CUDNNSHIM_EXAMPLES)
  add_subdirectory(examples)
endif()
if(CUDNNSHIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
