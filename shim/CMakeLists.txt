# Compiled once. Each library adds only its generated entry points and routes.
add_library(cudnnshim_core STATIC ${CUDNNSHIM_GENERATED}/registry/slots.cpp)
cudnnshim_add_unit(cudnnshim_core call trace session guard base)
cudnnshim_add_unit(cudnnshim_core adapters)
cudnnshim_use_spdlog(cudnnshim_core)
target_link_libraries(cudnnshim_core PUBLIC cudnnshim_loader)

function(cudnnshim_place file root name)
  install(FILES ${file} DESTINATION ${root} RENAME ${name})
  string(MAKE_C_IDENTIFIER place_${root}_${name} target)
  add_custom_target(${target} ALL COMMAND ${CMAKE_COMMAND} -E copy_if_different ${file}
                    ${CUDNNSHIM_STAGE}/${root}/${name})
endfunction()

function(cudnnshim_link target root)
  file(MAKE_DIRECTORY ${CUDNNSHIM_STAGE}/${root})
  foreach(name IN LISTS ARGN)
    file(CREATE_LINK ${target} ${CUDNNSHIM_STAGE}/${root}/${name} SYMBOLIC)
    install(FILES ${CUDNNSHIM_STAGE}/${root}/${name} DESTINATION ${root})
  endforeach()
endfunction()

# `key` names the library in the generated code; `root` is its folder below the prefix.
function(cudnnshim_library key level name root)
  set(target cudnnshim_${key})
  set(from ${CUDNNSHIM_GENERATED}/${key})
  add_library(${target} SHARED ${from}/exports.cpp)
  target_link_libraries(${target} PRIVATE cudnnshim_core)
  target_compile_definitions(${target} INTERFACE CUDNNSHIM_LEVEL=${level})
  target_include_directories(${target} PUBLIC
    "$<BUILD_INTERFACE:${CUDNNSHIM_GENERATED}/v${level}/include;${CUDNNSHIM_GENERATED}/include>"
    $<INSTALL_INTERFACE:lib/cudnnshim/v${level}/include> $<INSTALL_INTERFACE:include>)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/${root}/bin
    LIBRARY_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/${root}/lib
    ARCHIVE_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/${root}/lib)
  if(WIN32)
    target_sources(${target} PRIVATE ${from}/exports.def)
    set_target_properties(${target} PROPERTIES PREFIX "")
    cudnnshim_place($<TARGET_FILE:zlibwapi> ${root}/bin zlibwapi.dll)
  else()
    set_target_properties(${target} PROPERTIES SOVERSION ${level} LINK_DEPENDS ${from}/exports.map)
    # libgcc stays shared: a second unwinder aborts on an exception that the first has thrown.
    # Imports are bound at once, so that a signal handler never enters the dynamic linker.
    target_link_options(${target} PRIVATE -static-libstdc++
      "LINKER:--version-script=${from}/exports.map,-z,nodelete,-z,defs,-z,now")
  endif()
  install(TARGETS ${target} EXPORT cudnnshim RUNTIME DESTINATION ${root}/bin
          LIBRARY DESTINATION ${root}/lib ARCHIVE DESTINATION ${root}/lib)
endfunction()

function(cudnnshim_public_name key name level root)
  set_target_properties(cudnnshim_${key} PROPERTIES EXPORT_NAME ${name})
  add_library(cudnnshim::${name} ALIAS cudnnshim_${key})
  string(REPLACE "cudnnshim-cudnnshim" "cudnnshim" package cudnnshim-${name})
  configure_file(../cmake/cudnnshim.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc DESTINATION lib/pkgconfig)
endfunction()

cudnnshim_library(extended 9 cudnnshim .)
cudnnshim_public_name(extended cudnnshim 9 .)
if(WIN32)
  set_target_properties(cudnnshim_extended PROPERTIES CUDNNSHIM_DESCRIPTION "imitates cuDNN 9, with the removed names")
  install(FILES $<TARGET_LINKER_FILE:cudnnshim_extended> DESTINATION lib RENAME cudnnshim.lib)
endif()

foreach(level IN LISTS CUDNNSHIM_LEVELS)
  set(root lib/cudnnshim/v${level})
  cudnnshim_library(v${level} ${level} cudnn ${root})
  cudnnshim_public_name(v${level} v${level} ${level} ${root})
  install(DIRECTORY ${CUDNNSHIM_GENERATED}/v${level}/include DESTINATION ${root})

  # With -L on a level's folder, -lcudnnshim means that level. NVIDIA's archives before 8.3 had
  # lib64, or lib/x64, and the builds of that time look only there.
  if(WIN32)
    set_target_properties(cudnnshim_v${level} PROPERTIES RUNTIME_OUTPUT_NAME cudnn64_${level})
    foreach(name IN ITEMS libcudnnshim.dll.a cudnnshim.lib cudnn.lib x64/cudnn.lib)
      install(FILES $<TARGET_LINKER_FILE:cudnnshim_v${level}> DESTINATION ${root}/lib RENAME ${name})
    endforeach()
  else()
    cudnnshim_link(libcudnn.so.${level} ${root}/lib libcudnnshim.so)
    cudnnshim_link(../lib/libcudnn.so.${level} ${root}/lib64 libcudnn.so libcudnn.so.${level})
  endif()
endforeach()

include(../cmake/parts.cmake)

install(FILES ${CUDNNSHIM_GENERATED}/include/cudnnshim.h DESTINATION include)
install(EXPORT cudnnshim NAMESPACE cudnnshim:: FILE cudnnshim-config.cmake
        DESTINATION lib/cmake/cudnnshim)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(cudnnshim-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/cudnnshim-config-version.cmake DESTINATION lib/cmake/cudnnshim)
