"""Types the commands of examples.md, each section in its own set-up, and compares what they print.

To add one, write a section with its commands, and in situations.py the function that its heading
names. With REWRITE_EXAMPLES=1 the outputs are written into the file, to be read before a commit.
"""

import fcntl
import os
import re
from pathlib import Path

import pytest
import situations
from fixing import User
from harness import BUILD, PACKAGES, TOOL

EXAMPLES = Path(__file__).with_name("examples.md")
SECTION = re.compile(r"^### ([^\n]+)\n\n```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
# What differs between machines or runs, and what uv says.
NOISE = (
    (re.escape(PACKAGES), "lib/python3.N/site-packages"),
    (re.escape(str(TOOL.parents[1])), "PREFIX"),
    (re.escape(str(BUILD)), "BUILD"),
    (r"(?m)^System: .*", "System: ..."),
    (r"(?m)^Python 3\.\d+", "Python 3.N"),
    (r"(?m)^Variable: (?!LD_LIBRARY_PATH).*\n", ""),
    (r"(?m)^ +\S+ => (/usr)?/lib.*\n", ""),
    (r"error: doctor: ", "error: "),  # A later CLI11 adds the command.
    (r"(?m)^(Testing|Importing) .*\.\.\.\n", ""),  # Only when it takes a while.
    (r"=0x\w{6,}", "=0x..."),
    (r"\+0x\w+", "+0x..."),
    (r"(?m)^(Using |Resolved |Prepared |Installed | \+ ).*\n", ""),
)


def transcript(user, commands):
    text = ""
    for command in commands:
        done = user.run("sh", "-c", f"exec 2>&1; {command}")
        said = done.stdout.replace(str(user.home), "/home/me")
        for pattern, constant in NOISE:
            said = re.sub(pattern, constant, said)
        text += f"$ {command}\n{said}" + f"[exit code {done.returncode}]\n" * (done.returncode != 0)
    return text


def rewrite(heading, text):
    def section(match):
        return f"### {heading}\n\n```console\n{text}```" if match[1] == heading else match[0]

    with EXAMPLES.open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        whole = SECTION.sub(section, file.read())
        file.seek(0)
        file.truncate()
        file.write(whole)


SHOWN = dict(SECTION.findall(EXAMPLES.read_text()))


@pytest.mark.parametrize("heading", SHOWN)
def test_example(tmp_path, heading):
    user = User(tmp_path)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/cudnnshim").symlink_to(TOOL)
    user.variables["VIRTUAL_ENV"] = ""
    getattr(situations, re.sub(r"\W+", "_", heading.lower()))(user)
    user.variables["PATH"] = f"{tmp_path}/bin:{user.variables['PATH']}"
    said = transcript(user, re.findall(r"(?m)^\$ (.*)", SHOWN[heading]))
    if os.environ.get("REWRITE_EXAMPLES"):
        rewrite(heading, said)
    else:
        assert said == SHOWN[heading]
