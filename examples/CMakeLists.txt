add_executable(cudnn5_convolution cudnn5_convolution.c)
target_link_libraries(cudnn5_convolution PRIVATE cudnnshim::v5 ${CMAKE_DL_LIBS})

add_executable(removed_name removed_name.c)
target_link_libraries(removed_name PRIVATE cudnnshim::cudnnshim)

add_executable(which_cudnn which_cudnn.c)
target_link_libraries(which_cudnn PRIVATE cudnnshim::v5)

# For examples/run on a machine with no GPU. The tests add it themselves.
set(stand_in ${PROJECT_SOURCE_DIR}/tests/stand_ins/cpu_cudnn)
if(EXISTS ${stand_in} AND NOT CUDNNSHIM_TESTS AND NOT WIN32)
  add_subdirectory(${stand_in} cpu_cudnn EXCLUDE_FROM_ALL)
endif()
