cmake_minimum_required(VERSION 3.22)
project(cudnnshim VERSION 0.1.0 LANGUAGES C CXX)

option(CUDNNSHIM_TESTS "Build the tests" OFF)
option(CUDNNSHIM_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(MSVC)
  add_compile_options(/utf-8 /bigobj)
else()
  add_compile_options(-Wall -Wextra -ffunction-sections)
endif()
if(MINGW)
  add_link_options(-static)
endif()

set(CUDNNSHIM_LEVELS 4 5 6 7 8 9)
# The libraries are built into the layout that they are installed in.
set(CUDNNSHIM_STAGE ${PROJECT_BINARY_DIR}/stage)

# A header-only dependency. It is copied, because a cross compiler must not see the rest of the
# system's include folder.
function(cudnnshim_header_library name header)
  find_path(CUDNNSHIM_${name}_INCLUDE ${name}/${header} PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(COPY ${CUDNNSHIM_${name}_INCLUDE}/${name} DESTINATION ${PROJECT_BINARY_DIR}/third_party)
endfunction()
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/third_party)

add_subdirectory(symbols)
add_subdirectory(loader)
add_subdirectory(shim)
if(CUDNNSHIM_EXAMPLES)
  add_subdirectory(examples)
endif()
if(CUDNNSHIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
