import functools
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import (
    BUILD,
    DLLTOOL,
    EIGHT_DLLS,
    MINGW,
    NATIVE,
    NINE_DLLS,
    build_client,
    joined,
    library,
    link_copy,
    run,
)

# Those of tests/run. A test that is marked with none is an everyday one.
TIERS = ("releases", "windows", "aarch64", "sanitizers", "packages", "frameworks")


def pytest_addoption(parser):
    parser.addoption("--list-tiers", action="store_true", help="say which tiers the tests need")


def pytest_configure(config):
    for name in ("everyday", "gpu", *TIERS):
        config.addinivalue_line("markers", name)


def tiers_of(test):
    return [tier for tier in TIERS if test.get_closest_marker(tier)]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for test in items:
        # Elsewhere that is a parameter, which names a fake one.
        if "gpu" in test.fixturenames and "frameworks" in test.path.parts:
            test.add_marker("gpu")
        if not tiers_of(test):
            test.add_marker("everyday")


def pytest_report_collectionfinish(config, items):
    needed = {tier for test in items for tier in tiers_of(test)}
    return [f"tiers: {' '.join(sorted(needed))}"] if config.option.list_tiers else []


@pytest.fixture
def beside_cudnn():
    """An empty folder from which hard links reach what was fetched."""
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        yield Path(folder)


def installed(tmp_path_factory, preset):
    """Installed in one place and then moved, as a user might."""
    folder = tmp_path_factory.mktemp(preset)
    run("cmake", "--install", BUILD / preset, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    return installed(tmp_path_factory, "linux")


@pytest.fixture(scope="session")
def windows_prefix(tmp_path_factory):
    if NATIVE:  # CMake's own files there name the paths of the machine that has built it.
        return shutil.copytree(
            BUILD / "windows/stage", tmp_path_factory.mktemp("windows") / "moved"
        )
    return installed(tmp_path_factory, "windows")


@pytest.fixture(scope="session")
def linked_for(tmp_path_factory):
    """clients/linked.c for a level, built once."""

    @functools.cache
    def built(level, compiler="cc"):
        program = tmp_path_factory.mktemp("client") / "report.exe"
        return build_client(program, level, compiler=compiler)

    return built


@pytest.fixture(scope="session")
def client(prefix, linked_for):
    """Runs clients/linked.c, with the level's drop-in ahead of the folders `behind`."""

    def call(level, behind=(), **options):
        root = prefix / f"lib/cudnnshim/v{level}"
        return run(linked_for(level), LD_LIBRARY_PATH=joined(root / "lib", *behind), **options)

    return call


@pytest.fixture(scope="session")
def cublas(tmp_path_factory):
    """Stand-ins, so that it does not matter which cuBLAS this machine has."""
    folder = tmp_path_factory.mktemp("cublas")
    for major in (11, 12, 13):
        for name in ("cublas", "cublasLt"):
            version = f"long cublasLtGetVersion(void) {{ return {major}0900; }}"
            library(folder / f"lib{name}.so.{major}", version)
    return folder


@pytest.fixture(scope="session")
def needs_zlib(tmp_path_factory):
    """NVIDIA's 8.9.4, but for a stand-in part that imports zlib by ordinal as 8.3 to 8.9.3 do."""
    folder = tmp_path_factory.mktemp("zlib")
    (folder / "zlib.def").write_text(
        "LIBRARY zlibwapi\nEXPORTS\ncompress @2 NONAME\nuncompress @26 NONAME\n"
    )
    run(DLLTOOL, "-d", "zlib.def", "-l", "zlib.a", cwd=folder)
    install = link_copy(EIGHT_DLLS, folder / "bin", without=["cnn_infer"])
    source = """int compress(), uncompress();
        int cudnnCnnInferVersionCheck(void) {
          char packed[99], text[99] = "";
          long size = 99, length = 99;
          compress(packed, &size, "cuDNN", 6);
          return uncompress(text, &length, packed, size) != 0 || text[2] != 'D';
        }"""
    library(install / "cudnn_cnn_infer64_8.dll", source, folder / "zlib.a", compiler=MINGW)
    return install


@pytest.fixture(scope="session")
def program_files(tmp_path_factory):
    """As NVIDIA's installer leaves it. No wheel has 9.29 for CUDA 11, so one is relabelled."""
    root = tmp_path_factory.mktemp("programs")
    link_copy(NINE_DLLS, root / "NVIDIA/CUDNN/v9.29/bin/12.8/x64")
    for_11 = link_copy(NINE_DLLS, root / "NVIDIA/CUDNN/v9.29/bin/11.8", without=["_ops"])
    code = bytearray((NINE_DLLS / "cudnn_ops64_9.dll").read_bytes())
    for entry in re.finditer(rb"(?s)\x01\x00\x01\x01.{20}\x08\x00\x08\x00\x78\x00\x00\x00", code):
        code[entry.start() + 26] = 7  # The major of the PTX language.
    (for_11 / "cudnn_ops64_9.dll").write_bytes(code)
    return root
