"""Permissions and app execution aliases, which only Windows itself has."""

import ctypes
import shutil
import struct

import pytest
from harness import CARD, run
from on_windows import TOOL, fix, python, start
from test_windows_files_in_use import application, with_pip

pytestmark = pytest.mark.windows
EVERYONE = "*S-1-1-0"


def test_what_is_fetched_inherits_the_permissions_of_the_store(tmp_path):
    (store := tmp_path / "the store é").mkdir()
    run("icacls", store, "/grant", f"{EVERYONE}:(OI)(CI)R")
    fix(tmp_path, *CARD, application(tmp_path / "app"), check=True, **with_pip(tmp_path))
    files = list(store.rglob("*.dll"))
    assert files
    for file in files:
        assert "Everyone:(I)(R)" in run("icacls", file).stdout


def test_a_target_that_needs_an_administrator_says_so_first(tmp_path):
    app = application(tmp_path / "app")
    run("icacls", app.parent, "/deny", f"{EVERYONE}:(WD,AD)")
    done = fix(tmp_path, *CARD, app, **with_pip(tmp_path))
    assert (done.returncode, "Run as administrator" in done.stderr) == (1, True)
    assert not (tmp_path / "log").exists()


def make_alias(file, program):
    import msvcrt

    data = struct.pack("<I", 3) + f"Family\0Family!App\0{program}\0{0}\0".encode("utf-16le")
    point, size = struct.pack("<IHH", 0x8000001B, len(data), 0) + data, ctypes.c_ulong()
    file.parent.mkdir(parents=True)
    set_reparse_point = 0x900A4
    with file.open("wb") as opened:
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(opened.fileno()))
        words = (set_reparse_point, point, len(point), None, 0, ctypes.byref(size), None)
        assert ctypes.windll.kernel32.DeviceIoControl(handle, *words)


def test_an_alias_stands_for_the_python_behind_it(tmp_path):
    prefix = tmp_path / "WindowsApps/PythonSoftwareFoundation.Python.3.11_3.11.1.0_x64__a"
    application(prefix / "Lib/site-packages/net")
    for name in ("python.exe", "python311.dll"):
        shutil.copy(python().with_name(name), prefix)
    make_alias(alias := tmp_path / "Microsoft/WindowsApps/python.exe", prefix / "python.exe")
    said = start(tmp_path, TOOL, "doctor", "--inspect-only", *CARD, "python", path=[alias.parent])
    assert "app.exe" in said.stdout
