"""A terminal gets colour and wrapped lines."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest
from fixing import NINE, User
from harness import TOOL, environment_for

COLUMNS = 50
COLOUR = re.compile("\033\\[[\\d;]+m")


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    user.program(NINE, folder="an app with a long name, in a café")
    return user


def on_terminal(user, *words, **variables):
    screen, its_end = pty.openpty()
    fcntl.ioctl(its_end, termios.TIOCSWINSZ, struct.pack("4H", 24, COLUMNS, 0, 0))
    usual = {"TERM": "xterm", "NO_COLOR": ""}
    options = {"env": environment_for(user.variables | usual | variables), "cwd": user.home}
    with subprocess.Popen([TOOL, *words], stdout=its_end, stderr=its_end, **options):
        os.close(its_end)
        said = b""
        with contextlib.suppress(OSError):  # A terminal's end is an error.
            while more := os.read(screen, 1 << 16):
                said += more
    os.close(screen)
    return said.decode().replace("\r\n", "\n")


@pytest.mark.parametrize(
    ("words", "start"), [(["doctor", "."], "Not healthy."), (["doctor", "nowhere"], "error:")]
)
def test_colour_obeys_no_color(user, words, start):
    coloured = on_terminal(user, *words)
    assert coloured.startswith(f"\033[1;31m{start}\033[0m ")
    for variables in ({"NO_COLOR": 1}, {"TERM": "dumb"}):
        assert on_terminal(user, *words, **variables) == COLOUR.sub("", coloured)


def test_prose_is_wrapped_and_a_command_to_paste_is_not(user):
    (folder,) = user.home.glob("an app*")
    piped = user.run(TOOL, "doctor", folder).stdout
    shown = on_terminal(user, "doctor", folder, NO_COLOR=1)
    commands = [line for line in piped.splitlines() if line.startswith(("  fix: ", "To repair"))]
    assert shown.split() == piped.split()
    assert [line for line in shown.splitlines() if len(line) >= COLUMNS] == commands != []


def test_a_command_inside_a_sentence_stays_on_one_line(user):
    shown = on_terminal(user, "completions", "--help", NO_COLOR=1).splitlines()
    assert "`cudnnshim completions powershell | Out-String | Invoke-Expression`" in shown
