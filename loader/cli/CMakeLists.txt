cudnnshim_header_library(CLI CLI.hpp)
cudnnshim_header_library(nlohmann json.hpp)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "_(linux|windows)\\.cpp$")
add_executable(cudnnshim_cli ${sources} process_${system}.cpp run_${system}.cpp)
target_link_libraries(cudnnshim_cli PRIVATE cudnnshim_loader cudnnshim_symbols)
target_compile_definitions(cudnnshim_cli PRIVATE CUDNNSHIM_RELEASE="${PROJECT_VERSION}")
set_target_properties(cudnnshim_cli PROPERTIES OUTPUT_NAME cudnnshim RUNTIME_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/bin)
install(TARGETS cudnnshim_cli RUNTIME DESTINATION bin)

if(NOT WIN32)
  # `cudnnshim run` preloads it into every process of the command.
  add_library(cudnnshim_watch MODULE watch_linux.cpp)
  target_link_libraries(cudnnshim_watch PRIVATE cudnnshim_loader)
  target_link_options(cudnnshim_watch PRIVATE -static-libstdc++ -static-libgcc
                      "LINKER:--gc-sections,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/watch.map")
  set_target_properties(cudnnshim_watch PROPERTIES OUTPUT_NAME watch LIBRARY_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/lib/cudnnshim)
  install(TARGETS cudnnshim_watch LIBRARY DESTINATION lib/cudnnshim)
endif()
