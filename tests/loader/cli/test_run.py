"""`cudnnshim run` puts the shim in front, and is otherwise not there."""

import shutil
import signal

import pytest
from harness import (
    EIGHT_DLLS,
    MINGW,
    NINE_DLLS,
    PACKAGES,
    answers,
    backend_folders,
    build_client,
    healthy,
    link,
    link_copy,
    real,
    run,
    tool,
    venv,
    windows,
    windows_tool,
)

NEW = real("9.20") / "lib"


@pytest.mark.releases
def test_it_works_out_the_level_and_beats_rpath(tmp_path):
    program = build_client(tmp_path / "app", 7, f"-Wl,--disable-new-dtags,-rpath,{real(7)}/lib")
    done = tool("run", "--cudnn", NEW, "--trace=Summary", "--", "app", PATH=tmp_path)
    assert (answers(done), backend_folders(done)) == (healthy(7605), {NEW})
    assert "cuDNN 7 runs on cuDNN 9.20.0" in done.stderr
    assert "cudnnGetVersion() -> 7605" in tool("run", "--trace", "--", program).stderr


@pytest.mark.releases
def test_a_bundled_front_from_a_folder_with_a_space(prefix, tmp_path):
    (front,) = real("ctranslate2").glob("libcudnn-*")
    program = build_client(tmp_path / "app", 8, f"-Wl,-rpath,{front.parent}", front=front)
    moved = shutil.copytree(prefix, tmp_path / "my tools é", symlinks=True)
    done = run(moved / "bin/cudnnshim", "run", "--", program, LD_LIBRARY_PATH=NEW)
    assert (answers(done), done.stderr) == (healthy(8907), "")


@pytest.mark.parametrize("level", [(), ("--level", 8)])
def test_a_framework_of_another_major_keeps_working(tmp_path, level):
    python = venv(tmp_path)
    packages = tmp_path / PACKAGES
    link_copy(NEW, packages / "nvidia/cudnn/lib")
    build_client(packages / "old.so", 8, "-shared", "-fPIC")
    rpath = "-Wl,-rpath,$ORIGIN/nvidia/cudnn/lib"
    build_client(packages / "new.so", 9, "-shared", "-fPIC", rpath, front=NEW / "libcudnn.so.9")
    script = tmp_path / "train"
    script.write_text(
        f"#!{python}\nimport ctypes\n"
        f"for name in 'old', 'new': ctypes.CDLL('{packages}/' + name + '.so').main()\n"
    )
    script.chmod(0o755)
    done = tool("run", *level, "--", script)
    lines = [line for line in done.stdout.splitlines() if line.startswith(("version=", "bad="))]
    assert lines == ["version=8907", "bad=3", "version=92000", "bad=2000"]
    assert (backend_folders(done), done.stderr) == ({NEW}, "")


def test_a_shell_script_gets_every_level_whatever_its_rpath(tmp_path):
    plain = build_client(tmp_path / "plain", 8)
    done = tool("run", "--", "sh", "-c", plain, path=[NEW])
    assert (answers(done), done.stderr) == (healthy(8907), "")
    pinned = build_client(tmp_path / "pinned", 9, f"-Wl,--disable-new-dtags,-rpath,{NEW}")
    assert "cudnnGetVersion() -> 92000" in tool("run", "--trace", "--", "sh", "-c", pinned).stderr


def test_arguments_signals_and_the_exit_code_pass_through():
    words = ["", "a b", "--", "--level", '"$x"', "[1,2]", "é"]
    done = tool("run", "--level", 8, "--", "printf", "%s|", *words)
    assert (done.stdout, done.stderr) == ("|".join(words) + "|", "")
    assert tool("run", "--", "sh", "-c", "exit 77").returncode == 77
    assert tool("run", "--", "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM
    missing = tool("run", "--", "no-such-program")
    assert (missing.returncode, "cannot run no-such-program" in missing.stderr) == (127, True)


@pytest.mark.windows
def test_on_windows_arguments_and_the_exit_code_pass_through(tmp_path):
    (tmp_path / "echo.c").write_text(
        "#include <stdio.h>\nint main(int n, char** a) {"
        'while (*++a) printf("%s|", *a); return 77; }'
    )
    run(MINGW, "echo.c", "-o", "my echo.exe", cwd=tmp_path)
    words = ["", "a b", "--", 'say "-- x"', "end\\"]
    done = windows_tool("run", "--", windows(tmp_path / "my echo.exe"), *words)
    assert (done.returncode, done.stdout) == (77, "|".join(words) + "|")


@pytest.mark.windows
def test_on_windows_a_bundled_front_gets_parts_and_a_whole_cudnn_beside_gets_a_warning(tmp_path):
    program = windows(build_client(tmp_path / "app.exe", 8, compiler=MINGW))
    for beside in ([], ["cudnn64_8.dll"]):
        for name in beside:
            shutil.copy(EIGHT_DLLS / name, tmp_path)
        done = windows_tool("run", "--", program, path=[NINE_DLLS])
        assert (answers(done), done.stderr) == (healthy(8907), "")
    done = windows_tool("run", "--", program, path=[EIGHT_DLLS])
    assert (answers(done), "bypasses cudnnshim" in done.stderr) == (healthy(8904), True)
    for part in EIGHT_DLLS.glob("cudnn_*"):
        link(tmp_path / part.name, part)
    assert "bypasses cudnnshim" in windows_tool("run", "--", program).stderr
