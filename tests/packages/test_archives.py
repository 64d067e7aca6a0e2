"""The archives, unpacked outside the checkout, and what the released binaries ask of a system."""

import re
import sys
import zipfile

import pytest
from harness import (
    CLIENT,
    MINGW,
    NINE_DLLS,
    ROOT,
    answers,
    build_client,
    healthy,
    real,
    run,
    windows,
    wine,
)
from shipped import environment, package, unpacked

from symbols.registry import LEVELS

pytestmark = pytest.mark.packages
LICENCES = {"spdlog", "fmt", "CLI11", "nlohmann_json"}
WINDOWS_LICENCES = {"zlib", "mingw-w64", "zig", "libcxx", "libcxxabi", "libunwind"}


@pytest.fixture(scope="module")
def linux(tmp_path_factory):
    return unpacked("linux-x86_64.tar.gz", tmp_path_factory.mktemp("linux"))


@pytest.fixture(scope="module")
def zipped(tmp_path_factory):
    return unpacked("windows-x86_64.zip", tmp_path_factory.mktemp("windows"))


def test_the_linux_command_runs_a_program(linux, tmp_path):
    program = build_client(tmp_path / "app", 8)
    done = run(linux / "bin/cudnnshim", "run", "--cudnn", real(9), "--", program)
    assert (answers(done), done.stderr) == (healthy(8907), "")


def test_the_linux_binaries_work_on_glibc_2_28(linux, tmp_path):
    tools = environment("x86_64")
    glibc = tools / "x86_64-conda-linux-gnu/sysroot/lib64"
    (runtime,) = tools.glob("lib/gcc/*/*")
    compiler, root = tools / "bin/x86_64-conda-linux-gnu-gcc", linux / "lib/cudnnshim/v8"
    run(compiler, CLIENT, f"-I{root}/include", f"-L{root}/lib", "-lcudnn", "-o", tmp_path / "app")
    zlib = environment("python-newest") / "lib"
    start = (
        glibc / "ld-linux-x86-64.so.2",
        "--library-path",
        f"{glibc}:{root}/lib:{runtime}:{zlib}",
    )
    done = run(*start, tmp_path / "app", CUDNNSHIM_PATH=real(9))
    assert (answers(done), done.stderr) == (healthy(8907), "")
    assert re.search(r"mapped=.*/sysroot/.*libc-2\.28\.so", done.stdout)
    assert run(*start, linux / "bin/cudnnshim", "--version").stdout.startswith("cudnnshim ")


@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_the_linux_binaries_need_little(tmp_path, processor):
    shown = run(sys.executable, "-m", "auditwheel", "show", package(f"_{processor}.whl")).stdout
    assert int(re.search(rf'"manylinux_2_(\d+)_{processor}"', shown)[1]) <= 28
    prefix = unpacked(f"linux-{processor}.tar.gz", tmp_path)
    files = [
        *prefix.glob("lib/*.so"),
        *prefix.glob("lib/*/*.so"),
        *prefix.rglob("lib/libcudnn.so"),
    ]
    dynamic = run("readelf", "-d", prefix / "bin/cudnnshim", *files).stdout
    needed = set(re.findall(r"Shared library: \[(?:lib)?([a-z_+]+)", dynamic))
    assert {"c"} <= needed <= {"c", "m", "dl", "pthread", "gcc_s", "ld"}
    assert "PATH" not in dynamic


def test_the_zip_has_what_each_level_needs_and_its_command_runs_a_program(zipped, tmp_path):
    for level in LEVELS:
        root = zipped / f"lib/cudnnshim/v{level}"
        for name in (f"bin/cudnn64_{level}.dll", "bin/zlibwapi.dll", "lib/x64/cudnn.lib"):
            assert (root / name).is_file()
    program = windows(build_client(tmp_path / "app.exe", 8, compiler=MINGW))
    done = wine(zipped / "bin/cudnnshim.exe", "run", "--", program, path=[NINE_DLLS])
    assert (answers(done), done.stderr) == (healthy(8907), "")


@pytest.mark.parametrize("library", ["lib/cudnnshim.lib", "lib/cudnnshim/v5/lib/x64/cudnn.lib"])
def test_the_import_libraries_suit_a_linker_of_microsofts_kind(zipped, tmp_path, library):
    (tmp_path / "main.c").write_text(
        "int cudnnshimGetLevel(void); int start(void) { return cudnnshimGetLevel(); }"
    )
    run("clang", "--target=x86_64-pc-windows-msvc", "-c", "main.c", "-omain.obj", cwd=tmp_path)
    run(
        "lld-link", "/entry:start", "/subsystem:console", "main.obj", zipped / library, cwd=tmp_path
    )
    path = [zipped / "bin", zipped / "lib/cudnnshim/v5/bin"]
    done = wine(tmp_path / "main.exe", path=path, check=False)
    assert done.returncode == (5 if "v5" in library else 9)


def test_the_checksums_cover_every_package():
    folder = package(".zip").parent
    checked = run("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=folder, LC_ALL="C").stdout
    assert set(checked.splitlines()) == {f"{file.name}: OK" for file in folder.glob("cudnnshim-*")}


@pytest.mark.parametrize(
    "ending",
    ["_x86_64.whl", "_aarch64.whl", "_amd64.whl", "x86_64.tar.gz", "aarch64.tar.gz", ".zip"],
)
def test_every_package_has_the_licences(tmp_path, ending):
    if ending.endswith(".whl"):
        zipfile.ZipFile(package(ending)).extractall(tmp_path)
    else:
        unpacked(ending, tmp_path)
    (folder,) = tmp_path.glob("*/share/doc/cudnnshim")
    assert (folder / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    files = [
        file for file in (folder / "third-party").iterdir() if b"opyright" in file.read_bytes()
    ]
    on_windows = WINDOWS_LICENCES if ending in ("_amd64.whl", ".zip") else set()
    assert {file.stem for file in files} == LICENCES | on_windows
