# A cuDNN 9 that computes on the CPU, in cpu_cudnn/lib, and its driver, in cpu_cudnn/driver.
set(folder ${PROJECT_BINARY_DIR}/cpu_cudnn)
# It multiplies large matrices, whatever the build is for.
add_compile_options(-O2)

add_library(cpu_driver SHARED driver.cpp)
target_include_directories(cpu_driver PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(cpu_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder}/driver)

set(registry ${PROJECT_SOURCE_DIR}/symbols/data/functions.txt)
file(STRINGS ${registry} functions REGEX "^([4-8]-)?9 ")
list(TRANSFORM functions REPLACE "^[^(]*[ *](cudnn[A-Za-z0-9_]+)\\(.*" "FUNCTION(\\1)")
list(JOIN functions "\n" functions)
file(CONFIGURE OUTPUT functions_of_9.inc CONTENT "${functions}\n")

add_library(cpu_cudnn SHARED convolution.cpp exports.cpp graph.cpp handle.cpp layers.cpp product.cpp recurrence.cpp rnn.cpp
            tensor.cpp window.cpp)
target_include_directories(cpu_cudnn PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(cpu_cudnn PRIVATE FETCHED_CUDNN="${PROJECT_SOURCE_DIR}/build/cudnn/9/lib")
target_link_libraries(cpu_cudnn PRIVATE cpu_driver cudnnshim_symbols ${CMAKE_DL_LIBS})
set_source_files_properties(product.cpp PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast")
set_source_files_properties(convolution.cpp exports.cpp graph.cpp handle.cpp layers.cpp rnn.cpp PROPERTIES UNITY_GROUP calls)
set_source_files_properties(recurrence.cpp tensor.cpp window.cpp PROPERTIES UNITY_GROUP loops)
set_target_properties(cpu_cudnn PROPERTIES OUTPUT_NAME cudnn_graph SOVERSION 9 LIBRARY_OUTPUT_DIRECTORY ${folder}/lib
                      UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

# That one part has every function. The others are there to make a whole installation.
file(CONFIGURE OUTPUT empty.c CONTENT "")
foreach(part IN ITEMS "" _ops _cnn _adv _heuristic _engines_precompiled _engines_runtime_compiled)
  add_library(cpu_part${part} SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  set_target_properties(cpu_part${part} PROPERTIES OUTPUT_NAME cudnn${part} SOVERSION 9 LIBRARY_OUTPUT_DIRECTORY ${folder}/lib)
  add_dependencies(cpu_cudnn cpu_part${part})
endforeach()
