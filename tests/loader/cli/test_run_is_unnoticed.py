"""Under `run`, a program that worked does what it does alone."""

import shutil

import pytest
from fixing import EIGHT, NINE, put_all
from harness import MINGW, run, tool, windows, windows_tool
from serving import older_glibc
from stand_ins import StandIns

TRIES = """#include <stdio.h>
#ifdef _WIN32
__declspec(dllimport) void* LoadLibraryA(const char*);
#define HAS(major) LoadLibraryA("cudnn64_" #major ".dll")
#else
void* dlopen();
#define HAS(major) dlopen("libcudnn.so." #major, 2)
#endif
int main(void) { printf("%d", HAS(9) ? 9 : HAS(8) ? 8 : 0); }"""


def tries_9_and_8(folder, compiler="cc"):
    (folder / "main.c").write_text(TRIES)
    run(compiler, folder / "main.c", "-o", folder / "tries.exe")
    return folder / "tries.exe"


@pytest.mark.parametrize("is_older_glibc", [False, True])
@pytest.mark.parametrize(
    ("on_path", "named", "expected"),
    [(None, None, "0"), (EIGHT, None, "8"), (EIGHT, NINE, "8"), (None, "broken", "0")],
)
def test_a_program_that_goes_on_when_cudnn_does_not_load(
    tmp_path, is_older_glibc, on_path, named, expected
):
    options = {"path": [put_all(on_path, tmp_path / "path")] if on_path else []}
    if named:
        options["CUDNN_PATH"] = put_all(NINE, tmp_path / "named")
    if named == "broken":
        (tmp_path / "named/libcudnn_adv.so.9").unlink()
    if is_older_glibc:
        options["LD_PRELOAD"] = older_glibc(tmp_path)
    done = tool("run", "--", tries_9_and_8(tmp_path), **options)
    assert (done.stdout, done.stderr) == (expected, "")


@pytest.mark.windows
@pytest.mark.parametrize("expected", ["0", "8"])
def test_on_windows_too(tmp_path, expected):
    if expected == "8":
        StandIns(is_windows=True).put_cudnn(EIGHT, tmp_path / "path")
    program = windows(tries_9_and_8(tmp_path, MINGW))
    assert windows_tool("run", "--", program, path=[tmp_path / "path"]).stdout == expected


def test_a_script_that_sets_the_sanitizers_options(tmp_path):
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    run("cc", "-fsanitize=address", "main.c", cwd=tmp_path)
    tool("run", "--", "sh", "-c", "ASAN_OPTIONS=detect_leaks=0 ./a.out", cwd=tmp_path, check=True)


@pytest.mark.parametrize("folder", ["my tools", "a:b"])
def test_from_an_odd_folder_it_leaves_at_most_one_link_in_the_store(prefix, tmp_path, folder):
    moved = shutil.copytree(prefix, tmp_path / folder, symlinks=True)
    for _ in range(2):
        script = 'echo "$LD_AUDIT"'
        done = run(
            moved / "bin/cudnnshim",
            "run",
            "--",
            "sh",
            "-c",
            script,
            CUDNNSHIM_STORE=tmp_path / "store",
        )
        assert (done.stdout.startswith(str(tmp_path)), done.stderr) == (True, "")
    assert len(list(tmp_path.glob("store/*"))) == (":" in folder)
