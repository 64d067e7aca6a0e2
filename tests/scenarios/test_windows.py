"""The DLLs, under Wine."""

import functools
import shutil

import pytest
from harness import BUILD, CLIENT, MINGW, ROOT, answers, healthy, link_copy, real, run


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


def wine(program, *path, **options):
    folders = ";".join(map(windows, path))
    return run(
        "wine",
        program,
        WINEPATH=folders,
        WINEDEBUG="-all",
        WINEPREFIX=BUILD / "wine",
        LC_ALL="C.UTF-8",
        **options,
    )


@pytest.fixture(scope="module")
def client(windows_prefix, tmp_path_factory):
    @functools.cache
    def built(level):
        root = windows_prefix / f"lib/cudnnshim/v{level}"
        program = tmp_path_factory.mktemp("client") / "report.exe"
        run(MINGW, CLIENT, f"-I{root}/include", f"-L{root}/lib", "-lcudnn", "-o", program)
        return program

    def call(level, *behind, **options):
        return wine(
            built(level), windows_prefix / f"lib/cudnnshim/v{level}/bin", *behind, **options
        )

    return call


def test_the_shim_ahead_on_path_forwards_to_nvidias_dll_of_the_same_name(client):
    done = client(9, real("9-windows") / "bin", CUDNNSHIM_TRACE=1)
    assert answers(done) == healthy(92900, 9)
    assert "[cudnnshim] cudnnGetVersion() -> 92900" in done.stderr


@pytest.mark.parametrize(("level", "version"), [(5, 5110), (8, 8907)])
def test_an_old_level_runs_on_nvidias_dlls(client, level, version):
    done = client(level, real("9-windows") / "bin")
    assert answers(done) == healthy(version)
    assert done.stderr == ""


def test_a_second_copy_of_the_shim_is_passed_over(client, windows_prefix, tmp_path):
    shutil.copy(windows_prefix / "lib/cudnnshim/v7/bin/cudnn64_7.dll", tmp_path)
    done = client(7, tmp_path, BUILD / "mingw/tests/fake7", CUDNNSHIM_LOG="debug")
    assert answers(done)["version"] == "7601"
    assert f"{windows(tmp_path)}\\cudnn64_7.dll: it is a copy of cudnnshim" in done.stderr


def test_paths_may_have_quotes_spaces_and_accents(client, tmp_path):
    install = link_copy(real("9-windows") / "bin", tmp_path / "Program Files é 日本/bin")
    log = install / "journal é.log"
    done = client(
        8,
        CUDNNSHIM_PATH=f'"{windows(install.parent)}\\";',
        CUDNNSHIM_LOG="INFO",
        CUDNNSHIM_LOG_FILE=windows(log),
    )
    assert answers(done) == healthy(8907)
    assert "Program Files é 日本" in log.read_text()


def test_with_no_cudnn_outside_the_working_folder_one_message_says_so(client):
    done = client(8, cwd=BUILD / "mingw/tests/fake9")
    assert answers(done)["tensor"] == "1"
    assert done.stderr.count("found no usable cuDNN") == 1


def test_zlib_is_preloaded_from_path_or_named_when_it_is_missing(client, tmp_path):
    """With stand-ins: the Windows wheels that are tested here need no zlibwapi.dll."""
    (tmp_path / "zlib.c").write_text("int inflate(void) { return 0; }\n")
    (tmp_path / "part.c").write_text(
        "int inflate(void);\nint cudnnGetVersion(void) { return 8400 + inflate(); }\n"
    )
    install = link_copy(BUILD / "mingw/tests/fake8", tmp_path / "cudnn", without=["ops_infer"])
    run(MINGW, "-shared", "zlib.c", "-o", "zlibwapi.dll", cwd=tmp_path)
    run(
        MINGW,
        "-shared",
        "part.c",
        "zlibwapi.dll",
        "-o",
        install / "cudnn_ops_infer64_8.dll",
        cwd=tmp_path,
    )
    assert answers(client(8, install, tmp_path))["version"] == "8400"
    assert "zlibwapi.dll was not found" in client(8, install, cwd=tmp_path).stderr


def test_a_removed_name_works_with_lcudnnshim(windows_prefix, tmp_path):
    program = tmp_path / "removed.exe"
    run(
        MINGW,
        ROOT / "examples/removed_name.c",
        f"-I{windows_prefix}/include",
        f"-L{windows_prefix}/lib",
        "-lcudnnshim",
        "-o",
        program,
    )
    assert (
        "takes 4800 bytes"
        in wine(program, windows_prefix / "bin", real("9-windows") / "bin").stdout
    )
