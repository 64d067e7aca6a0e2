cudnnshim_header_library(CLI11 CLI)
cudnnshim_header_library(nlohmann_json nlohmann)

add_executable(cudnnshim_cli)
cudnnshim_add_unit(cudnnshim_cli main.cpp usage)
cudnnshim_add_unit(cudnnshim_cli doctor fix flags run terminal)
cudnnshim_add_unit(cudnnshim_cli install target)
cudnnshim_add_unit(cudnnshim_cli selftest replay)
# `install` writes the first into a .pth file, and the doctor runs the second.
foreach(script IN ITEMS python:install/import_hook probes:target/probes)
  string(REPLACE ":" ";" script ${script})
  list(POP_FRONT script name file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file}.py)
  file(READ ${file}.py python)
  file(CONFIGURE OUTPUT ${CUDNNSHIM_GENERATED}/${name}_source.h @ONLY
       CONTENT "inline constexpr const char* @name@_source = R\"py(@python@)py\";\n")
endforeach()
target_link_libraries(cudnnshim_cli PRIVATE cudnnshim_loader)
target_link_options(cudnnshim_cli PRIVATE -static-libstdc++)
target_compile_definitions(cudnnshim_cli PRIVATE CUDNNSHIM_RELEASE="${PROJECT_VERSION}")
set_target_properties(cudnnshim_cli PROPERTIES OUTPUT_NAME cudnnshim RUNTIME_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/bin)
install(TARGETS cudnnshim_cli RUNTIME DESTINATION bin)
# The scripts for tab completion.
file(GLOB_RECURSE scripts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/usage usage/share/*)
foreach(script IN LISTS scripts)
  configure_file(usage/${script} ${CUDNNSHIM_STAGE}/${script} COPYONLY)
endforeach()
install(DIRECTORY usage/share DESTINATION .)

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
