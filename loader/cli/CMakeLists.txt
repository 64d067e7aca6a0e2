cudnnshim_header_library(CLI11 CLI)
cudnnshim_header_library(nlohmann_json nlohmann)

add_executable(cudnnshim_cli main.cpp)
cudnnshim_add_unit(cudnnshim_cli doctor fix flags install run target selftest)
# `install` writes this into a .pth file.
set(python_file ${PROJECT_SOURCE_DIR}/loader/python/cudnnshim/_loading.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${python_file})
file(READ ${python_file} python)
file(CONFIGURE OUTPUT ${CUDNNSHIM_GENERATED}/python_source.h @ONLY
     CONTENT "inline constexpr const char* python_source = R\"py(@python@)py\";\n")
target_link_libraries(cudnnshim_cli PRIVATE cudnnshim_loader)
target_link_options(cudnnshim_cli PRIVATE -static-libstdc++)
target_compile_definitions(cudnnshim_cli PRIVATE CUDNNSHIM_RELEASE="${PROJECT_VERSION}")
set_target_properties(cudnnshim_cli PROPERTIES OUTPUT_NAME cudnnshim RUNTIME_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/bin)
install(TARGETS cudnnshim_cli RUNTIME DESTINATION bin)

if(WIN32)
  # Unoptimised, the unit has more sections than an object file takes.
  target_compile_options(cudnnshim_cli PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wa,-mbig-obj>)
else()
  # `cudnnshim run` preloads it into every process of the command.
  cudnnshim_helper(watch watch/watch.cpp)
  # `cudnnshim doctor -- COMMAND` has glibc tell it what those load.
  add_library(cudnnshim_audit MODULE ../os/audit_linux.c)
  set_target_properties(cudnnshim_audit PROPERTIES OUTPUT_NAME audit LIBRARY_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/lib/cudnnshim)
  install(TARGETS cudnnshim_watch cudnnshim_audit LIBRARY DESTINATION lib/cudnnshim)
  add_subdirectory(serve)
endif()
