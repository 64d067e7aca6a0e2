# The names that a level answers to besides its own.
set(parts_of_8 ops_infer ops_train cnn_infer cnn_train adv_infer adv_train)
set(parts_of_9 graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled
    engines_tensor_ir ext)

# A small library of that name, which only leads to the level's drop-in. On Linux it has the version
# node `node`, with the functions that follow.
function(cudnnshim_alias level name node)
  string(MAKE_C_IDENTIFIER cudnnshim_v${level}_${name} target)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/aliases/${target})
  list(TRANSFORM ARGN REPLACE ".+" "LEAD(\\0)" OUTPUT_VARIABLE leads)
  list(JOIN leads "\n" leads)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/alias.c.in ${source}.c @ONLY)
  add_library(${target} SHARED ${source}.c)
  target_link_libraries(${target} PRIVATE cudnnshim_v${level})
  if(WIN32)
    set(root lib/cudnnshim/v${level}/bin/aliases)
    list(TRANSFORM ARGN REPLACE ".+" "\\0 = cudnn64_${level}.\\0")
    list(JOIN ARGN "\n" forwards)
    file(CONFIGURE OUTPUT ${source}.def CONTENT "EXPORTS\ncudnnshimGetLevel\ncudnnshimLeadsTo DATA\n${forwards}\n")
    target_sources(${target} PRIVATE ${source}.def)
    install(TARGETS ${target} RUNTIME DESTINATION ${root})
  else()
    set(root lib/cudnnshim/v${level}/lib/aliases)
    file(CONFIGURE OUTPUT ${source}.map
         CONTENT "${node} { global: cudnn[A-Z]*; local: *; };\nCUDNNSHIM_1 { global: cudnnshimGetLevel; };\n")
    # An RPATH comes before LD_LIBRARY_PATH, and a RUNPATH would not.
    target_link_options(${target} PRIVATE -nostdlib -s
                        "LINKER:--version-script=${source}.map,--disable-new-dtags,--no-as-needed")
    set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
    install(FILES $<TARGET_FILE:${target}> DESTINATION ${root} PERMISSIONS OWNER_WRITE
            OWNER_READ GROUP_READ WORLD_READ OWNER_EXECUTE GROUP_EXECUTE WORLD_EXECUTE)
  endif()
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX "" SUFFIX "" EXPORT_COMPILE_COMMANDS OFF
    RUNTIME_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/${root} LIBRARY_OUTPUT_DIRECTORY ${CUDNNSHIM_STAGE}/${root})
  add_dependencies(cudnnshim_aliases ${target})
endfunction()

add_custom_target(cudnnshim_aliases)
foreach(level IN LISTS CUDNNSHIM_LEVELS)
  set(root lib/cudnnshim/v${level}/lib)
  file(STRINGS ${CUDNNSHIM_GENERATED}/v${level}/exports.def functions REGEX "cudnn")
  list(TRANSFORM functions STRIP)
  list(REMOVE_ITEM functions cudnnshimGetLevel)
  if(NOT WIN32)
    list(FILTER functions EXCLUDE REGEX "^cudnnshim")
    cudnnshim_alias(${level} libcudnn.so libcudnn.so.${level})
  endif()
  # A program that is linked with a part's link name needs only the drop-in.
  foreach(part IN LISTS parts_of_${level})
    if(WIN32)
      cudnnshim_alias(${level} cudnn_${part}64_${level}.dll none ${functions})
      install(FILES $<TARGET_LINKER_FILE:cudnnshim_v${level}> DESTINATION ${root} RENAME cudnn_${part}.lib)
    else()
      cudnnshim_alias(${level} libcudnn_${part}.so.${level} libcudnn_${part}.so.${level} ${functions})
      # No library, because a real cuDNN 9 asks for this name when it has no other.
      set(script ${CUDNNSHIM_STAGE}/${root}/libcudnn_${part}.so)
      file(CONFIGURE OUTPUT ${script} CONTENT "/* GNU ld script */\nINPUT(libcudnn.so.${level})\n")
      install(FILES ${script} DESTINATION ${root})
    endif()
  endforeach()
endforeach()

# Level 8 under the names of cuDNN 8's parts, for clients that bundle NVIDIA's front. All six must be
# one copy of the shim, because a descriptor that one part makes is used in another.
list(SUBLIST parts_of_8 1 -1 other_parts)
if(WIN32)
  set(root lib/cudnnshim/v8/bin/parts)
  cudnnshim_place($<TARGET_FILE:cudnnshim_v8> ${root} cudnn_ops_infer64_8.dll)
  cudnnshim_place($<TARGET_FILE:zlibwapi> ${root} zlibwapi.dll)
  add_library(cudnnshim_part SHARED ${CUDNNSHIM_GENERATED}/v8/parts.def)
  set_target_properties(cudnnshim_part PROPERTIES LINKER_LANGUAGE C)
  foreach(part IN LISTS other_parts)
    cudnnshim_place($<TARGET_FILE:cudnnshim_part> ${root} cudnn_${part}64_8.dll)
  endforeach()
else()
  foreach(part IN ITEMS ops_infer ${other_parts})
    cudnnshim_link(../libcudnn.so.8 lib/cudnnshim/v8/lib/parts libcudnn_${part}.so.8)
  endforeach()
endif()
