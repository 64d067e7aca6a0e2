find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# Generated while configuring, so that the linters and editors have the files before any build.
set(generated ${PROJECT_BINARY_DIR}/generated)
set(CUDNNSHIM_GENERATED ${generated} PARENT_SCOPE)
file(GLOB_RECURSE inputs CONFIGURE_DEPENDS *.py data/*.txt templates/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
execute_process(COMMAND ${Python3_EXECUTABLE} -B -m symbols generate ${generated}
                WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)

foreach(level IN LISTS CUDNNSHIM_LEVELS)
  set(root lib/cudnnshim/v${level})
  file(COPY ${generated}/v${level}/include ${generated}/v${level}/cmake DESTINATION ${CUDNNSHIM_STAGE}/${root})
  install(DIRECTORY ${generated}/v${level}/cmake DESTINATION ${root})
endforeach()

add_library(cudnnshim_symbols STATIC ${generated}/registry/enums.cpp ${generated}/registry/signatures.cpp
            ${generated}/registry/plan.cpp ${generated}/registry/names.cpp)
set_target_properties(cudnnshim_symbols PROPERTIES UNITY_BUILD ON)
target_include_directories(cudnnshim_symbols PUBLIC ${PROJECT_SOURCE_DIR} ${generated})
