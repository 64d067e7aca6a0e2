# The toolchain for Windows, there and on Linux: Zig's Clang, from the `ziglang` wheel.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)

# pip's build has its own packages in CMAKE_PREFIX_PATH. The project's scripts use build/venv.
file(GLOB venv_packages ${CMAKE_CURRENT_LIST_DIR}/../build/venv/lib/python3*/site-packages)
find_program(CUDNNSHIM_ZIG zig HINTS ${venv_packages} PATH_SUFFIXES ziglang REQUIRED)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CUDNNSHIM_ZIG)

set(CMAKE_RC_COMPILER ${CUDNNSHIM_ZIG})
set(CMAKE_RC_COMPILE_OBJECT "<CMAKE_RC_COMPILER> rc /:no-preprocess /fo <OBJECT> -- <SOURCE>")
set(CMAKE_C_COMPILER ${CUDNNSHIM_ZIG} cc -target x86_64-windows-gnu)
set(CMAKE_CXX_COMPILER ${CUDNNSHIM_ZIG} c++ -target x86_64-windows-gnu)
set(CMAKE_AR ${CUDNNSHIM_ZIG} CACHE FILEPATH "")
# The linker strips, and another toolchain's program on the PATH must not.
set(CMAKE_STRIP "" CACHE FILEPATH "")
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)

# Zig compiles its own libraries anew, for minutes, for each way of linking. So all links are alike,
# down to CMake's own trials: stripped, and not for size.
foreach(language IN ITEMS C CXX)
  # At -O0 Zig would add a sanitizer.
  set(CMAKE_${language}_FLAGS_INIT "-s -fno-sanitize=undefined")
  set(CMAKE_${language}_CREATE_STATIC_LIBRARY "<CMAKE_COMMAND> -E rm -f <TARGET>" "<CMAKE_AR> ar qcs <TARGET> <OBJECTS>")
endforeach()
foreach(kind IN ITEMS EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -O2)
endforeach()
