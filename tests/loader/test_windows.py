"""The DLLs, under Wine."""

import shutil

import pytest
from harness import (
    BUILD,
    EIGHT_DLLS,
    MINGW,
    NINE_DLLS,
    ROOT,
    answers,
    backend_folders,
    healthy,
    library,
    link,
    link_copy,
    mapped,
    run,
    shim_dll,
    windows,
    wine,
)

pytestmark = pytest.mark.windows
STAGE = BUILD / "windows/stage/lib/cudnnshim"


def calls(*words, **options):
    return wine(BUILD / "windows/tests/calls.exe", *words, **options)


def dll(file, source="int unused;", *flags):
    return library(file, source, *flags, compiler=MINGW)


@pytest.fixture(scope="module")
def client(windows_prefix, linked_for):
    def call(level, *behind, **options):
        root = windows_prefix / f"lib/cudnnshim/v{level}"
        return wine(linked_for(level, MINGW), path=[root / "bin", *behind], **options)

    return call


def test_the_shim_ahead_on_path_forwards_to_nvidias_dll_of_the_same_name(client):
    done = client(9, NINE_DLLS, CUDNNSHIM_TRACE=1)
    assert answers(done) == healthy(92900, 9)
    assert " cudnnGetVersion() -> 92900" in done.stderr


@pytest.mark.parametrize(("level", "version"), [(5, 5110), (8, 8907)])
def test_an_old_level_runs_on_nvidias_dlls(client, level, version):
    done = client(level, NINE_DLLS)
    assert answers(done) == healthy(version)
    assert done.stderr == ""


def test_a_second_copy_of_the_shim_is_passed_over(client, windows_prefix, tmp_path):
    shutil.copy(windows_prefix / "lib/cudnnshim/v7/bin/cudnn64_7.dll", tmp_path)
    done = client(7, tmp_path, BUILD / "windows/tests/fake7", CUDNNSHIM_LOG="debug")
    assert answers(done)["version"] == "7601"
    assert f"{windows(tmp_path)}\\cudnn64_7.dll: it is a copy of cudnnshim" in done.stderr


def test_paths_may_have_quotes_spaces_and_accents(client, tmp_path):
    install = link_copy(NINE_DLLS, tmp_path / "Program Files é 日本/bin")
    log = install / "journal é.log"
    done = client(
        8,
        CUDNNSHIM_PATH=f'"{windows(install.parent)}\\";',
        CUDNNSHIM_LOG="INFO",
        CUDNNSHIM_LOG_FILE=windows(log),
    )
    assert answers(done) == healthy(8907)
    assert "Program Files é 日本" in log.read_text(encoding="utf-8")


def test_with_no_cudnn_outside_the_working_folder_one_message_says_so(client):
    done = client(8, cwd=BUILD / "windows/tests/fake9")
    assert answers(done)["tensor"] == "1"
    assert done.stderr.count("found no usable cuDNN") == 1


def test_without_zlib_nvidias_front_dies_and_the_shim_brings_its_own(needs_zlib):
    call = "cudnnCnnInferVersionCheck"
    alone = calls("cudnn64_8.dll", call, path=[needs_zlib], check=False)
    assert "Could not locate zlibwapi.dll" in alone.stdout + alone.stderr
    assert alone.returncode == 0xC0000409 & 0xFF
    done = calls(shim_dll(8), call, path=[needs_zlib])
    assert (answers(done), done.stderr) == ({call: "0"}, "")
    assert mapped(done, "zlibwapi") == {STAGE / "v8/bin/zlibwapi.dll"}


def test_an_installed_zlib_is_preferred_unless_it_is_32_bit(needs_zlib, tmp_path):
    own = STAGE / "v8/bin/zlibwapi.dll"
    installed = tmp_path / own.name
    valid = own.read_bytes()
    for content, expected in (
        (valid, installed),
        (valid.replace(b"PE\0\0d\x86", b"PE\0\0L\1"), own),
    ):
        installed.write_bytes(content)
        for path in ([own.parent, tmp_path, needs_zlib], [tmp_path, own.parent, needs_zlib]):
            done = calls(shim_dll(8), "cudnnCnnInferVersionCheck", path=path)
            assert mapped(done, "zlibwapi") == {expected}


def test_a_lone_shim_names_the_zlib_that_is_missing(needs_zlib, tmp_path):
    lone = shutil.copy(STAGE / "v8/bin/cudnn64_8.dll", tmp_path)
    done = calls(windows(lone), "cudnnCnnInferVersionCheck", path=[needs_zlib])
    assert answers(done) == {"cudnnCnnInferVersionCheck": "9"}
    assert "it needs zlibwapi.dll, which was not found" in done.stderr


@pytest.mark.parametrize(("runtime", "below"), [("110", "11.8"), ("12", "12.8/x64")])
def test_of_the_folders_below_bin_that_for_the_clients_cuda_is_used(
    program_files, tmp_path, runtime, below
):
    folder = program_files / "NVIDIA/CUDNN/v9.29/bin"
    cudart = windows(dll(tmp_path / f"cudart64_{runtime}.dll"))
    done = calls(cudart, shim_dll(9), "finalize", path=[folder])
    assert (answers(done), done.stderr) == ({"finalize": "2000"}, "")
    assert backend_folders(done) == {folder / below}


def test_nvidias_folder_in_program_files_is_searched(program_files):
    # Wine sets the variable itself when it starts a 64-bit program, so the program changes it.
    done = calls(f"ProgramFiles={windows(program_files)}", shim_dll(8), "cudnnGetVersion")
    assert backend_folders(done) == {program_files / "NVIDIA/CUDNN/v9.29/bin/12.8/x64"}


def test_the_running_pythons_wheel_is_found(tmp_path):
    """With a stand-in for Python's DLL."""
    wheel = link_copy(NINE_DLLS, tmp_path / "Lib/site-packages/nvidia/cudnn/bin")
    (tmp_path / "pyvenv.cfg").write_text("home = C:\\Python312\n")
    program = windows(tmp_path / "Scripts/python.exe").replace("\\", "/")
    source = f"""int Py_IsInitialized(void) {{ return 1; }}
        const char* Py_GetVersion(void) {{ return "3.12.1 (main)"; }}
        const void* Py_GetProgramFullPath(void) {{ return L"{program}"; }}"""
    python = dll(tmp_path / "python312.dll", source)
    assert backend_folders(calls(windows(python), shim_dll(9), "finalize", path=[NINE_DLLS])) == {
        wheel
    }


def test_engines_come_only_from_the_chosen_folder(tmp_path):
    install = link_copy(NINE_DLLS, tmp_path / "bin", without=["runtime_compiled"])
    done = calls(shim_dll(9), "finalize", path=[NINE_DLLS], CUDNNSHIM_PATH=windows(install))
    assert answers(done) == {"finalize": "1008"}
    assert backend_folders(done) == {install}
    assert "cudnn_engines_runtime_compiled64_9.dll, which cannot be used" in done.stderr


def test_a_dll_of_another_release_is_named(tmp_path):
    install = link_copy(NINE_DLLS, tmp_path / "bin", without=["_cnn"])
    label, older = ("9.29.0.40".encode("utf-16le"), "9.28.0.40".encode("utf-16le"))
    content = (NINE_DLLS / "cudnn_cnn64_9.dll").read_bytes().replace(label, older)
    (install / "cudnn_cnn64_9.dll").write_bytes(content)
    done = calls(shim_dll(9), "cudnnCnnVersionCheck", path=[install])
    assert answers(done) == {"cudnnCnnVersionCheck": "3000"}
    assert "cudnn_cnn64_9.dll: it is from cuDNN 9.28.0" in done.stderr


def test_the_gpu_decides_between_nvidias_dlls():
    path = [NINE_DLLS, EIGHT_DLLS, BUILD / "windows/tests/fake_nvml"]
    for gpu, release in ((61, "8.9.4"), (86, "9.29.0")):
        done = calls(shim_dll(7), "probe", path=path, FAKE_GPUS=gpu, FAKE_CUDA=12080)
        assert answers(done)["release"] == release


def test_nvidias_8_front_reaches_9_through_the_parts_folder(windows_prefix, linked_for, tmp_path):
    root = windows_prefix / "lib/cudnnshim/v8"
    link(tmp_path / "cudnn64_8.dll", EIGHT_DLLS / "cudnn64_8.dll")
    done = wine(linked_for(8, MINGW), path=[tmp_path, root / "bin/parts", NINE_DLLS])
    assert (answers(done), done.stderr) == (healthy(8907), "")
    assert backend_folders(done) == {tmp_path, NINE_DLLS}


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
    assert "takes 4800 bytes" in wine(program, path=[windows_prefix / "bin", NINE_DLLS]).stdout
