"""run.py [PYTEST ARGUMENTS]: runs the tier `windows` on Windows itself, as far as it can go there.

It needs build/windows from Linux, and what the job `windows-tests` in test.yml fetches.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = [
    "loader/test_windows.py",
    "loader/cli/test_windows_programs.py",
    "loader/cli/test_windows_text.py",
    "loader/cli/doctor/test_watching_on_windows.py",
    "loader/cli/fix/test_fix_windows.py",
    "loader/cli/fix/test_windows_files_in_use.py",
    "loader/cli/test_doctor.py",
    "loader/cli/test_run.py",
    "loader/cli/test_run_serves.py",
    "loader/cli/test_run_is_unnoticed.py",
    "loader/cli/test_install.py",
    "loader/cli/selftest/test_selftest.py",
    "loader/test_what_worked_stays.py",
    "shim/guard/test_crashes.py",
    "shim/guard/test_hosts_code.py",
    "shim/trace/test_sync.py",
    "shim/trace/test_trace.py",
    "shim/trace/test_trace_errors.py",
    "test_cpp_programs.py",
]

# These need Linux's PowerShell, an installed tree's headers, or a newer compiler.
LEFT_OUT = ("for_powershell", "lcudnnshim", "another_cpp_runtime")

compiler = ROOT / "build/env/mingw-windows/Library/mingw-w64/bin"
os.environ["PATH"] = f"{compiler};{os.environ['PATH']}"
named = any(word.startswith("tests") for word in sys.argv[1:])
# On the disk of build/, which hard links cannot leave.
pytest = ["-X", "utf8", "-m", "pytest", "-q", "-m", "windows", f"--basetemp={ROOT}/build/tmp"]
files = [] if named else [f"tests/{each}" for each in TESTS]
pytest += ["-k", f"not ({' or '.join(LEFT_OUT)})"]
sys.exit(subprocess.call([sys.executable, *pytest, *files, *sys.argv[1:]], cwd=ROOT))
