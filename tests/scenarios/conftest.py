import functools

import pytest
from harness import BUILD, CLIENT, joined, run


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
    return installed(tmp_path_factory, "mingw")


@pytest.fixture(scope="session")
def report_for(tmp_path_factory):
    """Builds clients/report.c against a level's folder."""

    @functools.cache
    def built(root, compiler="cc"):
        program = tmp_path_factory.mktemp("client") / "report.exe"
        run(compiler, CLIENT, f"-I{root}/include", f"-L{root}/lib", "-lcudnn", "-o", program)
        return program

    return built


@pytest.fixture(scope="session")
def client(prefix, report_for):
    """Runs clients/report.c, with the level's drop-in ahead of the folders `behind`."""

    def call(level, behind=(), **options):
        root = prefix / f"lib/cudnnshim/v{level}"
        return run(report_for(root), LD_LIBRARY_PATH=joined(root / "lib", *behind), **options)

    return call
