"""`cudnnshim flags`: builds that are given its arguments, beside a toolkit with its own cuDNN 9."""

import shlex
import shutil

import pytest
from harness import MINGW, NINE_DLLS, library, real, run, windows, wine

from symbols.registry import LEVELS

# It prints the major of the header that it was compiled with, and of the library that it got.
PROGRAM = r"""
#include <cudnn_version.h>
enum { from_version_header = CUDNN_MAJOR };
#include <cudnn.h>
#include <stdio.h>
int main(void) {
  size_t version = cudnnGetVersion();
  printf("%d %d %d\n", from_version_header, CUDNN_MAJOR,
         (int)(version / (version < 10000 ? 1000 : 10000)));
  return 0;
}
"""

# Each has the habits of one project's search, which all prefer the toolkit.
SEARCHES = {
    "caffe": """
        set(CUDNN_ROOT "" CACHE PATH "")
        find_path(CUDNN_INCLUDE cudnn.h PATHS ${CUDNN_ROOT} ${TOOLKIT}/include)
        find_library(CUDNN_LIBRARY cudnn PATHS ${CUDNN_ROOT} ${TOOLKIT}/lib)
        target_include_directories(app PUBLIC ${TOOLKIT}/include ${CUDNN_INCLUDE})
        target_link_libraries(app ${CUDNN_LIBRARY})""",
    "darknet": """
        find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${TOOLKIT}/include)
        find_library(CUDNN_LIBRARY cudnn HINTS ${TOOLKIT}/lib)
        add_library(imported UNKNOWN IMPORTED)
        set_target_properties(imported PROPERTIES IMPORTED_LOCATION ${CUDNN_LIBRARY}
                              INTERFACE_INCLUDE_DIRECTORIES ${CUDNN_INCLUDE_DIR})
        target_include_directories(app PRIVATE ${TOOLKIT}/include)
        target_link_libraries(app imported)""",
    "dlib": """
        find_path(cudnn_include cudnn.h HINTS ${TOOLKIT}/include)
        find_library(cudnn cudnn HINTS ${TOOLKIT}/lib)
        include_directories(${cudnn_include})
        target_link_libraries(app ${cudnn})""",
    "opencv": """
        find_library(CUDNN_LIBRARY cudnn PATHS ${TOOLKIT}/lib NO_DEFAULT_PATH)
        find_path(CUDNN_INCLUDE_DIR cudnn.h PATHS ${TOOLKIT}/include NO_DEFAULT_PATH)
        target_include_directories(app SYSTEM PRIVATE ${TOOLKIT}/include ${CUDNN_INCLUDE_DIR})
        target_link_directories(app PRIVATE ${TOOLKIT}/lib)
        target_link_libraries(app cudnn)""",
    "pytorch": """
        find_path(CUDNN_INCLUDE_PATH cudnn.h HINTS ${TOOLKIT} PATH_SUFFIXES include)
        find_library(CUDNN_LIBRARY_PATH cudnn PATHS ${TOOLKIT} PATH_SUFFIXES lib)
        target_include_directories(app SYSTEM PRIVATE ${TOOLKIT}/include ${CUDNN_INCLUDE_PATH})
        target_link_libraries(app ${CUDNN_LIBRARY_PATH})""",
    "cudnn-frontend": """
        find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDNN_INCLUDE_PATH} ${TOOLKIT}/include)
        find_library(cudnn_LIBRARY cudnn HINTS ${CUDNN_LIBRARY_PATH} ${TOOLKIT}/lib)
        target_include_directories(app PRIVATE ${TOOLKIT}/include ${CUDNN_INCLUDE_DIR})
        target_link_libraries(app ${cudnn_LIBRARY})""",
}


@pytest.fixture(scope="module")
def toolkit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toolkit")
    (folder / "include").mkdir()
    (folder / "include/cudnn_version.h").write_text("#define CUDNN_MAJOR 9\n")
    (folder / "include/cudnn.h").write_text(
        '#include <stddef.h>\n#include "cudnn_version.h"\nsize_t cudnnGetVersion(void);\n'
    )
    source = "unsigned long cudnnGetVersion(void) { return 90000; }"
    (folder / "lib/libcudnn.so").symlink_to(library(folder / "lib/libcudnn.so.9", source))
    return folder


@pytest.fixture(scope="module")
def awkward_prefix(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward") / "Zoë's files (x86)"
    return shutil.copytree(prefix, folder, symlinks=True)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "app.c").write_text(PROGRAM)
    return tmp_path


def flags(prefix, level, *options):
    return shlex.split(run(prefix / "bin/cudnnshim", "flags", "--level", level, *options).stdout)


def majors(program):
    return [int(word) for word in run(program, CUDNNSHIM_PATH=real(9)).stdout.split()]


def built_by_cmake(project, search, *arguments):
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.5)\nproject(app C)\nadd_executable(app app.c)\n" + search
    )
    run("cmake", "-S", project, "-B", project / "build", "-G", "Ninja", *arguments)
    run("cmake", "--build", project / "build")
    return project / "build/app"


@pytest.mark.parametrize("level", LEVELS)
def test_a_compiler_takes_the_level(prefix, toolkit, project, level):
    line = (
        f"cc app.c $({prefix}/bin/cudnnshim flags --level {level})"
        f" -I{toolkit}/include -L{toolkit}/lib -lcudnn -o app"
    )
    assert run("sh", "-c", line, cwd=project).stderr == ""
    assert majors(project / "app") == [level] * 3


@pytest.mark.parametrize("name", SEARCHES)
def test_cmake_takes_the_level_even_in_a_folder_that_found_the_toolkits(
    prefix, toolkit, project, name
):
    assert majors(built_by_cmake(project, SEARCHES[name], f"-DTOOLKIT={toolkit}")) == [9] * 3
    for level in (7, 5):
        program = built_by_cmake(project, SEARCHES[name], *flags(prefix, level, "--cmake"))
        assert majors(program) == [level] * 3


def test_a_prefix_with_spaces_says_how_to_use_it(awkward_prefix, toolkit, project):
    line = 'eval "cc app.c $("$TOOL" flags --level 6) -o app"'
    done = run("sh", "-c", line, cwd=project, TOOL=awkward_prefix / "bin/cudnnshim")
    assert 'eval "COMMAND $(cudnnshim flags ...)"' in done.stderr
    assert majors(project / "app") == [6] * 3

    arguments = (f"-DTOOLKIT={toolkit}", *flags(awkward_prefix, 7, "--cmake"))
    assert majors(built_by_cmake(project, SEARCHES["caffe"], *arguments)) == [7] * 3


@pytest.mark.packages
def test_nvcc_takes_the_level_by_itself_and_through_both_of_cmakes_ways(prefix, toolkit, project):
    cuda = project / "cuda"
    shutil.copytree(real("cuda"), cuda, copy_function=lambda file, to: run("cp", "-s", file, to))
    # nvcc finds its folders from where its own file is.
    run("cp", "--remove-destination", real("cuda") / "bin/nvcc", cuda / "bin")
    (cuda / "lib64").symlink_to("lib")
    (cuda / "lib/libcudart.so").symlink_to("libcudart.so.13")
    shutil.copytree(toolkit, cuda, symlinks=True, dirs_exist_ok=True)
    for name in ("app.cu", "old_way.cu"):
        (project / name).write_text(PROGRAM)
    run(cuda / "bin/nvcc", "app.cu", *flags(prefix, 7), "-o", "direct", cwd=project)
    assert majors(project / "direct") == [7] * 3

    spaced = shutil.copytree(prefix, project / "my files", symlinks=True)
    search = """
        enable_language(CXX)
        find_package(CUDA REQUIRED)
        cuda_add_executable(old_way old_way.cu)
        enable_language(CUDA)
        add_executable(new_way app.cu)
        foreach(program app old_way new_way)
          target_include_directories(${program} SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
          target_link_libraries(${program} ${CUDNN_LIBRARY})
        endforeach()"""
    arguments = (f"-DCUDA_TOOLKIT_ROOT_DIR={cuda}", f"-DCMAKE_CUDA_COMPILER={cuda}/bin/nvcc")
    built_by_cmake(project, search, *arguments, *flags(spaced, 7, "--cmake"))
    assert majors(project / "build/old_way") == majors(project / "build/new_way") == [7] * 3


@pytest.mark.windows
def test_mingw_takes_the_level(windows_prefix, toolkit, project):
    spaced = shutil.copytree(windows_prefix, project / "Program Files")

    def arguments(*options):
        line = wine(spaced / "bin/cudnnshim.exe", "flags", "--level", 7, *options).stdout
        # The compiler here is Linux's.
        return shlex.split(line.replace("Z:/", "/"))

    run(MINGW, "app.c", *arguments(), f"-I{toolkit}/include", "-o", "app.exe", cwd=project)
    cross = ("-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_C_COMPILER={MINGW}", f"-DTOOLKIT={toolkit}")
    built_by_cmake(project, SEARCHES["darknet"], *cross, *arguments("--cmake"))
    for program in ("app.exe", "build/app.exe"):
        command = (spaced / "bin/cudnnshim.exe", "run", "--", windows(project / program))
        assert wine(*command, path=[NINE_DLLS]).stdout.split() == ["7"] * 3


@pytest.mark.parametrize("words", [(), ("--level", 3), ("--level", "seven"), ("--cmake",)])
def test_it_wants_a_level(prefix, words):
    done = run(prefix / "bin/cudnnshim", "flags", *words, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "--level" in done.stderr


def test_a_command_without_its_files_prints_no_arguments(prefix, tmp_path):
    shutil.copytree(prefix / "bin", tmp_path / "bin")
    done = run(tmp_path / "bin/cudnnshim", "flags", "--level", 7, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "keep bin and lib together" in done.stderr
