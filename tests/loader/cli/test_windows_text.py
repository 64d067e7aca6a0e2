"""The command on Windows, in folders whose names no one code page holds."""

import json
import shutil

import pytest
from harness import (
    BUILD,
    MINGW,
    NINE_DLLS,
    answers,
    build_client,
    healthy,
    link_copy,
    windows,
    wine,
)
from install_tools import snapshot

pytestmark = pytest.mark.windows
NAME = "é 日本 Ж 🙂"


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    prefix = shutil.copytree(BUILD / "windows/stage", tmp_path_factory.mktemp("shim") / NAME)
    return prefix / "bin/cudnnshim.exe"


def test_doctor_run_install_and_uninstall(command, tmp_path):
    folder, path = tmp_path / NAME, [link_copy(NINE_DLLS, tmp_path / f"cudnn {NAME}")]
    folder.mkdir()
    # A compiler on Windows cannot write to such a name.
    program = build_client(tmp_path / "a.exe", 8, compiler=MINGW).rename(folder / f"{NAME}.exe")
    before = snapshot(folder)
    report = wine(command, "doctor", "--json", windows(program), path=path, check=False).stdout
    for file in (program, path[0]):
        assert json.dumps(windows(file), ensure_ascii=False)[1:-1] in report
    assert answers(wine(command, "run", "--", windows(program), path=path)) == healthy(8907)
    wine(command, "install", windows(folder))
    assert answers(wine(program, path=path)) == healthy(8907)
    wine(command, "uninstall", windows(folder))
    assert snapshot(folder) == before
