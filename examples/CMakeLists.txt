add_executable(cudnn5_convolution cudnn5_convolution.c)
target_link_libraries(cudnn5_convolution PRIVATE cudnnshim::v5 ${CMAKE_DL_LIBS})

add_executable(removed_name removed_name.c)
target_link_libraries(removed_name PRIVATE cudnnshim::cudnnshim)
