import functools

import pytest
from harness import BUILD, CLIENT, run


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
def client(prefix, tmp_path_factory):
    """Runs clients/report.c, built for a level, with the drop-in ahead of the folders `behind`."""

    @functools.cache
    def built(level):
        root = prefix / f"lib/cudnnshim/v{level}"
        program = tmp_path_factory.mktemp("client") / "report"
        run("cc", CLIENT, f"-I{root}/include", f"-L{root}/lib", "-lcudnn", "-o", program)
        return program

    def call(level, behind=(), **options):
        path = ":".join(map(str, [prefix / f"lib/cudnnshim/v{level}/lib", *behind]))
        return run(built(level), LD_LIBRARY_PATH=path, **options)

    return call
