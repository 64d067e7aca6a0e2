"""A program that the doctor watches does what it does by itself."""

import pytest
from harness import MINGW, NINE_DLLS, build_client, run, windows, windows_tool

pytestmark = pytest.mark.windows
SOURCE = r"""
#include <stdio.h>
#include <windows.h>
int caught() { try { throw 1; } catch (int one) { return one; } }
int early = caught(), stops = 0;
LONG WINAPI skip(EXCEPTION_POINTERS* at) {
  if (at->ExceptionRecord->ExceptionCode != EXCEPTION_BREAKPOINT) return EXCEPTION_CONTINUE_SEARCH;
  at->ContextRecord->Rip = (DWORD64)at->ExceptionRecord->ExceptionAddress + 1;
  return ++stops, EXCEPTION_CONTINUE_EXECUTION;
}
int main() {
  AddVectoredExceptionHandler(1, skip);
  __debugbreak();
  CloseHandle((HANDLE)0x1234);
  printf("caught %d, stopped %d, debugged %d\n", early + caught(), stops, IsDebuggerPresent());
}
"""


def test_exceptions_are_the_programs_own_in_children_too(tmp_path):
    (tmp_path / "a.cpp").write_text(SOURCE)
    run(MINGW.replace("gcc", "g++"), "-static", "a.cpp", "-o", "a.exe", cwd=tmp_path)
    for command in (["a.exe"], ["cmd", "/c", "a.exe"]):
        said = windows_tool("doctor", "--", *command, cwd=tmp_path).stdout
        assert "caught 2, stopped 1, debugged 0" in said


def test_the_installed_shim_runs_to_its_end(tmp_path):
    program = build_client(tmp_path / "app/app.exe", 8, compiler=MINGW)
    windows_tool("install", windows(program.parent), path=[NINE_DLLS], check=True)
    assert "at_exit=0" in windows_tool("doctor", "--", windows(program), path=[NINE_DLLS]).stdout
