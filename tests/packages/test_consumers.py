"""Other people's builds, against the unpacked Linux archive or the repository."""

import shlex

import pytest
from harness import ROOT, real, run
from shipped import git_url, unpacked

pytestmark = pytest.mark.packages
EXAMPLES = ROOT / "examples"
# As frameworks write it: the header's text gives the version.
FIND_CUDNN = r"""
find_path(CUDNN_INCLUDE_DIR cudnn.h PATHS ${CUDNN_ROOT} PATH_SUFFIXES include NO_DEFAULT_PATH)
find_library(CUDNN_LIBRARY cudnn PATHS ${CUDNN_ROOT} PATH_SUFFIXES ${SUFFIX} NO_DEFAULT_PATH)
file(READ ${CUDNN_INCLUDE_DIR}/cudnn.h header)
string(REGEX MATCH "define CUDNN_MAJOR +([0-9]+)" found "${header}")
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CUDNN REQUIRED_VARS CUDNN_LIBRARY VERSION_VAR CMAKE_MATCH_1)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return unpacked("linux-x86_64.tar.gz", tmp_path_factory.mktemp("archive"))


def expect_the_example_to_run(folder, finding, library, *options):
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(consumer C)\n{finding}\n"
        f'add_executable(example "{EXAMPLES}/cudnn5_convolution.c")\n'
        f"target_link_libraries(example {library} ${{CMAKE_DL_LIBS}})\n"
    )
    run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *options)
    run("cmake", "--build", folder / "build", "--target", "example", timeout=1800)
    done = run(folder / "build/example", CUDNNSHIM_PATH=real(9))
    assert done.stdout.startswith("built for cuDNN 5110, running on 5110\n")


def test_find_package(prefix, tmp_path):
    finding = "find_package(cudnnshim 0.1 REQUIRED)"
    expect_the_example_to_run(tmp_path, finding, "cudnnshim::v5", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_fetch_content(tmp_path):
    url = git_url(tmp_path / "cudnnshim.git")
    finding = (
        "include(FetchContent)\n"
        f"FetchContent_Declare(cudnnshim GIT_REPOSITORY {url} GIT_TAG main)\n"
        "FetchContent_MakeAvailable(cudnnshim)"
    )
    expect_the_example_to_run(tmp_path, finding, "cudnnshim::v5")


def test_a_missing_dependency_is_downloaded_and_checked(tmp_path):
    archive = tmp_path / "mirror/gabime/spdlog/archive/v1.13.0.tar.gz"
    archive.parent.mkdir(parents=True)
    run("tar", "czf", archive, "-C", ROOT, "LICENSE")
    options = ("-DCMAKE_DISABLE_FIND_PACKAGE_spdlog=ON", f"-DCUDNNSHIM_SOURCES={tmp_path}/mirror")
    done = run("cmake", "-S", ROOT, "-B", tmp_path / "build", *options, check=False)
    assert "No spdlog 1.10 is installed (on Debian, libspdlog-dev)" in done.stdout
    assert (done.returncode, "does not match expected value" in done.stderr) == (1, True)


@pytest.mark.parametrize("suffix", ["lib", "lib64"])
def test_an_ordinary_find_cudnn(prefix, tmp_path, suffix):
    (tmp_path / "FindCUDNN.cmake").write_text(FIND_CUDNN)
    finding = "find_package(CUDNN 5 EXACT REQUIRED)\ninclude_directories(${CUDNN_INCLUDE_DIR})"
    options = (f"-DCMAKE_MODULE_PATH={tmp_path}", f"-DCUDNN_ROOT={prefix}/lib/cudnnshim/v5")
    expect_the_example_to_run(tmp_path, finding, "${CUDNN_LIBRARY}", *options, f"-DSUFFIX={suffix}")


def pkg_config(prefix, name):
    listed = run("pkg-config", "--cflags", "--libs", name, PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    return shlex.split(listed.stdout)


def test_a_removed_name_works_with_lcudnnshim_and_with_pkg_config(prefix, tmp_path):
    by_hand = [f"-I{prefix}/include", f"-L{prefix}/lib", "-lcudnnshim"]
    for flags in (by_hand, pkg_config(prefix, "cudnnshim")):
        run("cc", EXAMPLES / "removed_name.c", *flags, "-o", tmp_path / "removed")
        done = run(tmp_path / "removed", LD_LIBRARY_PATH=prefix / "lib", CUDNNSHIM_PATH=real(9))
        assert done.stdout == "CUDNN_STATUS_SUCCESS: the filter takes 4800 bytes\n"


def test_pkg_config_gives_a_level(prefix, tmp_path):
    program, flags = tmp_path / "example", pkg_config(prefix, "cudnnshim-v5")
    run("cc", EXAMPLES / "cudnn5_convolution.c", *flags, "-o", program)
    done = run(prefix / "bin/cudnnshim", "run", "--cudnn", real(9), "--", program)
    assert done.stdout.startswith("built for cuDNN 5110, running on 5110\n")
