# Makes another project's build take the shim as its cuDNN: the level in whose folder this file
# is. CMake 3.15 or later reads it after project(), as CMAKE_PROJECT_INCLUDE.
include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.15)

# A build folder remembers the cuDNN that it found before, under the project's own names.
function(cudnnshim_forget_other_cudnn)
  get_cmake_property(names CACHE_VARIABLES)
  foreach(name IN LISTS names)
    get_property(type CACHE "${name}" PROPERTY TYPE)
    set(value "$CACHE{${name}}")
    if((type STREQUAL "FILEPATH" AND value MATCHES "/(lib)?cudnn[a-z_]*\\.(so[.0-9]*|lib|dll\\.a)$")
       OR (type STREQUAL "PATH" AND name MATCHES "cudnn|CUDNN" AND EXISTS "${value}/cudnn.h"))
      unset("${name}" CACHE)
    endif()
  endforeach()
endfunction()

function(cudnnshim_answer_searches root)
  set(library "${root}/lib/libcudnn.so")
  if(WIN32)
    set(library "${root}/lib/cudnn.lib")
  endif()
  # Some modules look only in the toolkit, but none looks for what it has been told.
  foreach(name CUDNN_INCLUDE CUDNN_INCLUDE_DIR CUDNN_INCLUDE_PATH)
    set(${name} "${root}/include" CACHE PATH "From cudnnshim" FORCE)
  endforeach()
  foreach(name CUDNN_LIBRARY CUDNN_LIBRARY_PATH)
    set(${name} "${library}" CACHE FILEPATH "From cudnnshim" FORCE)
  endforeach()
  # It is searched ahead of any module's hints, and dlib hands it to its trial builds.
  list(PREPEND CMAKE_PREFIX_PATH "${root}")
  set(CMAKE_PREFIX_PATH "${CMAKE_PREFIX_PATH}" PARENT_SCOPE)
endfunction()

# `folder` is not the one that the modules find: a project may call that a system folder, which
# compilers search after the toolkit's.
function(cudnnshim_put_headers_first folder)
  include_directories(BEFORE "${folder}")
  # FindCUDA gives nvcc the toolkit's folder first, and pastes these flags into a script unquoted.
  string(REGEX REPLACE "[ ()#]" "\\\\\\0" escaped "${folder}")
  set(CUDA_NVCC_FLAGS "" CACHE STRING "Arguments for nvcc")
  list(PREPEND CUDA_NVCC_FLAGS "-I${escaped}")
  set(CUDA_NVCC_FLAGS "${CUDA_NVCC_FLAGS}" PARENT_SCOPE)
endfunction()

get_filename_component(cudnnshim_level_root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
cudnnshim_forget_other_cudnn()
cudnnshim_answer_searches("${cudnnshim_level_root}")
cudnnshim_put_headers_first("${CMAKE_CURRENT_LIST_DIR}/first")
# OpenCV links by name, with the toolkit's folder first.
link_directories(BEFORE "${cudnnshim_level_root}/lib")
message(STATUS "cudnnshim: taking cuDNN from ${cudnnshim_level_root}")
cmake_policy(POP)
