"""The check that the lint step makes of the source tree's layers."""

import sys

import pytest
from harness import ROOT, run


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("shim/trace/a.cpp", '#include "shim/guard/b.h"\n#include <vector>', ""),
        ("loader/os/a_linux.cpp", "#include <unistd.h>", ""),
        ("shim/guard/a.cpp", '#include "shim/trace/b.h"', "not below it"),
        ("loader/os/a.h", '#include "loader/load/load.h"', "not below it"),
        ("shim/base/a.h", '#include "registry/real.h"', "not below it"),
        ("shim/base/a.h", '#include "loader/cli/b.h"', "a program's"),
        ("loader/cli/a.cpp", "#include <unistd.h>", "the system's unistd.h"),
        ("loader/find/a.cpp", "#ifdef _WIN32", "for one system"),
        ("shim/a.cpp", "", "in no layer"),
    ],
)
def test_a_file_is_judged(tmp_path, file, text, fault):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(text)
    done = run(sys.executable, ROOT / ".ci/layers.py", cwd=tmp_path, check=False)
    assert (done.returncode, fault in done.stderr) == (bool(fault), True)
