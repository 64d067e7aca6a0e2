set(selftest ${PROJECT_SOURCE_DIR}/loader/cli/selftest)
add_library(reference STATIC ${selftest}/reference/layers.cpp ${selftest}/reference/rnn.cpp ${selftest}/reference/tape.cpp)
target_link_libraries(reference PUBLIC cudnnshim_symbols)
target_compile_options(reference PRIVATE -O2)
cudnnshim_doctest(reference ../loader/cli/selftest/reference_test.cpp)
target_link_libraries(reference_tests PRIVATE reference)
add_test(NAME reference COMMAND reference_tests)

# One folder, so that it and the stage are all that a machine with a GPU needs.
file(GLOB sources CONFIGURE_DEPENDS *.cpp ${selftest}/checks/*.cpp)
add_executable(gpu_tests ${sources})
target_link_libraries(gpu_tests PRIVATE reference test_support)
target_link_options(gpu_tests PRIVATE -static-libstdc++)
set_target_properties(gpu_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu)
add_custom_target(gpu_example ALL COMMAND ${CMAKE_COMMAND} -E copy_if_different
                  $<TARGET_FILE:cudnn5_convolution> $<TARGET_FILE_DIR:gpu_tests>)
add_dependencies(gpu_example cudnn5_convolution gpu_tests)
add_test(NAME gpu COMMAND gpu_tests)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)
