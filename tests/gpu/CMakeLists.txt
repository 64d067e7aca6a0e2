cudnnshim_doctest(reference ../loader/cli/selftest/reference_test.cpp)
cudnnshim_add_folders(reference_tests ${PROJECT_SOURCE_DIR}/loader/cli/selftest/reference)
target_link_libraries(reference_tests PRIVATE cudnnshim_symbols)
