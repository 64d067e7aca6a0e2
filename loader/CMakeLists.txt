# This code runs once in a process, and compiles in half the time so.
string(REGEX REPLACE "-O[23]" -Os CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
find_package(Threads REQUIRED)

add_library(cudnnshim_loader STATIC)
cudnnshim_add_unit(cudnnshim_loader load survey choose find client places resolve formats os)
target_link_libraries(cudnnshim_loader PUBLIC cudnnshim_symbols Threads::Threads ${CMAKE_DL_LIBS})

if(WIN32)
  # cuDNN 8.3 to 8.9.3 need zlib under this name, and NVIDIA does not ship it.
  add_library(zlibwapi SHARED zlibwapi.def)
  cudnnshim_link_zlib(zlibwapi)
  set_target_properties(zlibwapi PROPERTIES PREFIX "" LINKER_LANGUAGE C
                        CUDNNSHIM_DESCRIPTION "zlib, which cuDNN 8.3 to 8.9.3 need")
endif()

# A small library in lib/cudnnshim, which keeps its C++ runtime to itself.
function(cudnnshim_helper name source)
  set(target cudnnshim_${name})
  add_library(${target} MODULE ${source})
  target_link_libraries(${target} PRIVATE cudnnshim_loader)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/lib/cudnnshim)
  if(WIN32)
    set_target_properties(${target} PROPERTIES PREFIX "")
  else()
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
                        "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/helper.map")
  endif()
endfunction()

if(CUDNNSHIM_TOOLS)
  add_subdirectory(cli)
  add_subdirectory(python)
endif()
