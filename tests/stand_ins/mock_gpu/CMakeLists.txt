# A CUDA driver that computes nothing, in mock_gpu/.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources} unwritten.txt)

file(STRINGS unwritten.txt functions REGEX "^cu")
string(REPLACE " " ";" functions "${functions}")
list(TRANSFORM functions REPLACE ".+" "UNWRITTEN(\\0)\n" OUTPUT_VARIABLE lines)
list(JOIN lines "" lines)
file(CONFIGURE OUTPUT unwritten.inc CONTENT "${lines}")

# A linker script gives each function its other spellings.
foreach(source IN LISTS sources)
  file(READ ${source} text)
  string(REGEX MATCHALL "FAKE_EXPORT Result cu[A-Za-z0-9_]+" names "${text}")
  list(TRANSFORM names REPLACE ".* " "")
  list(APPEND functions ${names})
endforeach()
set(aliases "")
foreach(name IN LISTS functions)
  foreach(version IN ITEMS "" _v2 _v3 _v4)
    set(target ${name})
    if(${name}${version} IN_LIST functions)
      set(target ${name}${version})
    elseif(NOT name MATCHES _v2)
      string(APPEND aliases "${name}${version} = ${name};\n")
    endif()
    string(APPEND aliases "${name}${version}_ptsz = ${target}; ${name}${version}_ptds = ${target};\n")
  endforeach()
endforeach()
set(script ${CMAKE_CURRENT_BINARY_DIR}/spellings.ld)
file(CONFIGURE OUTPUT ${script} CONTENT "${aliases}")

add_library(mock_gpu SHARED)
cudnnshim_add_unit(mock_gpu .)
target_include_directories(mock_gpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# Benchmarks of the host's time run on it.
target_compile_options(mock_gpu PRIVATE -O1)
target_link_libraries(mock_gpu PRIVATE ${script} lz4 zstd ${CMAKE_DL_LIBS})
# A framework's Python may bring an older C++ library than the compiler's.
target_link_options(mock_gpu PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL,-Bsymbolic,-z,nodelete)
set_target_properties(mock_gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LINK_DEPENDS ${script}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mock_gpu)
