# `cudnnshim run` has glibc ask the auditor about each library, and that asks the program.
add_library(cudnnshim_serve_auditor MODULE ../../os/serve_linux.c)
target_include_directories(cudnnshim_serve_auditor PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(cudnnshim_serve_auditor PRIVATE ${CMAKE_DL_LIBS})
target_link_options(cudnnshim_serve_auditor PRIVATE LINKER:-z,now)

add_executable(cudnnshim_serve serve.cpp)
target_link_libraries(cudnnshim_serve PRIVATE cudnnshim_loader)
target_link_options(cudnnshim_serve PRIVATE -static-libstdc++ -static-libgcc)

set_target_properties(cudnnshim_serve cudnnshim_serve_auditor PROPERTIES OUTPUT_NAME serve
  LIBRARY_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/lib/cudnnshim RUNTIME_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/lib/cudnnshim)
install(TARGETS cudnnshim_serve cudnnshim_serve_auditor DESTINATION lib/cudnnshim)
