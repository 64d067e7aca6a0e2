"""pip behind a batch file, and what a virus scanner does to new files."""

from pathlib import Path

import pytest
from fixing import EIGHT
from harness import CARD, windows
from mirror import wheels
from on_windows import TOOL, batch_file, compiled, fix, python, start
from stand_ins import StandIns, put

pytestmark = pytest.mark.windows
KIT = StandIns(is_windows=True)


def application(folder):
    links = (KIT.companion("cudart", 12), KIT.front(EIGHT))
    return put(KIT.build("app.exe", "-DMAIN", "-DCLIENT=8", "-DOLDEST=0", *links), folder)


def with_pip(folder):
    script = windows(Path(__file__).with_name("programs") / "pip_stand_in.py")
    pip = batch_file(folder / "shims/pip.bat", f'"{windows(python())}" "{script}" %*')
    offered = windows(wheels(is_windows=True, cudnns=(EIGHT,)))
    return {"path": [pip.parent], "WHEELS": offered, "LOG": windows(folder / "log")}


def fetched(folder):
    return [line.split("\t") for line in (folder / "log").read_text(encoding="utf-8").splitlines()]


def test_a_batch_file_gets_the_range_whole_and_unpacks_in_the_store(tmp_path):
    app = application(tmp_path / "app")
    fix(tmp_path, *CARD, windows(app), check=True, **with_pip(tmp_path))
    assert start(tmp_path, app).returncode == 0
    assert any("<" in spec for spec, _ in fetched(tmp_path))
    assert all("the store é" in folder for _, folder in fetched(tmp_path))


def test_the_py_launcher_has_the_pip_that_path_lacks(tmp_path):
    app, options = application(tmp_path / "app"), with_pip(tmp_path)
    (tmp_path / "shims/pip.bat").rename(tmp_path / "shims/py.bat")
    fix(tmp_path, *CARD, windows(app), check=True, **options)
    assert start(tmp_path, app).returncode == 0


def test_a_download_that_stays_held_is_kept_for_the_next_time(tmp_path):
    app, options = application(tmp_path / "app"), with_pip(tmp_path)
    (hold := tmp_path / "hold").touch()
    held = batch_file(tmp_path / "held.bat", f'"{windows(TOOL)}" %* & del hold')
    words = ("fix", "-y", *CARD, windows(app))
    done = start(
        tmp_path, "cmd", "/c", held.name, *words, cwd=tmp_path, HOLD=windows(hold), **options
    )
    assert "The download is kept" in done.stderr
    fix(tmp_path, *CARD, windows(app), check=True, **options)
    assert start(tmp_path, app).returncode == 0
    specs = [spec for spec, _ in fetched(tmp_path)]
    assert len(specs) == len(set(specs))
    assert not list(tmp_path.glob("the store é/.cudnnshim-unfinished*"))


def test_a_file_that_is_held_for_a_moment_is_waited_for(tmp_path):
    """It is let go only once the command has come to it."""
    source = r"""int main(int count, char** words) {
      HANDLE held =
          CreateFileA("cudnn64_8.dll", GENERIC_READ, FILE_SHARE_READ, 0, OPEN_EXISTING, 0, 0);
      STARTUPINFOA startup = {sizeof startup};
      PROCESS_INFORMATION child;
      WIN32_FIND_DATAA found;
      DWORD code = 9;
      CreateProcessA(words[1], strdup("cudnnshim install ."), 0, 0, 0, 0, 0, 0, &startup, &child);
      while (FindFirstFileA("cudnn64_8.dll.*unfinished", &found) == INVALID_HANDLE_VALUE &&
             WaitForSingleObject(child.hProcess, 10) == WAIT_TIMEOUT) {}
      Sleep(300);
      CloseHandle(held);
      WaitForSingleObject(child.hProcess, INFINITE);
      GetExitCodeProcess(child.hProcess, &code);
      return code;
    }"""
    app = application(tmp_path / "app")
    KIT.put_cudnn(EIGHT, app.parent)
    scanner = compiled(tmp_path / "scanner.exe", source)
    start(tmp_path, scanner, windows(TOOL), cwd=app.parent, check=True)
    assert app.with_name("cudnn64_8.dll").read_bytes() != KIT.front(EIGHT).read_bytes()
