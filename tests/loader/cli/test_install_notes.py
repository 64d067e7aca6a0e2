"""cudnnshim.conf as people edit it and editors save it."""

import json
import re

import pytest
from fixing import NINE, OLD_NINE, put_all
from harness import TOOL

SAVED = {
    "spaces": lambda text: text.replace("\t", "    "),
    "one space": lambda text: text.replace("\t", " "),
    "two tabs": lambda text: text.replace("\t", "\t\t"),
    "byte order mark": lambda text: "\ufeff" + text,
    "capitals": lambda text: re.sub(r"(?m)^\w+", lambda word: word[0].upper(), text),
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "indented, with empty lines": lambda text: "\n " + text.replace("\n", "\n\n\t"),
    "CR LF": lambda text: text.replace("\n", " \r\n"),
    "no last line break": str.rstrip,
    "quotes": lambda text: re.sub(r"(?<=\t)[^\t\n]{2,}", r'"\g<0>"', text),
    "comment": lambda text: "# mine\n" + text,
}


class Chooser:
    """A program that has a cuDNN of its own, and was told to keep to another."""

    def __init__(self, user):
        self.user, self.program = user, user.program(NINE)
        self.own = put_all(NINE, self.program.parent / "lib")
        self.told = put_all(OLD_NINE, user.home / "my choice")
        self.conf = self.own / "cudnnshim.conf"
        user.run(TOOL, "install", "--cudnn", self.told, self.program, check=True)

    def start(self):
        """Returns the folder of its cuDNN, and the warnings."""
        said = self.user.run(self.program, CUDNNSHIM_LOG="info", check=True).stderr
        folder = re.search(r"runs on .* at (.*)/libcudnn.so.9", said)[1]
        return folder, self.user.run(self.program).stderr

    def findings(self):
        done = self.user.run(TOOL, "doctor", "--json", self.program.parent)
        about = [each for each in json.loads(done.stdout)["findings"] if "conf" in each["cause"]]
        return done.returncode, [each["cause"] for each in about]


@pytest.fixture
def chooser(user):
    return Chooser(user)


def test_however_it_is_saved_it_means_the_same(chooser):
    clean = chooser.conf.read_text()
    for how, saved in SAVED.items():
        chooser.conf.write_bytes(saved(clean).encode())
        assert (chooser.start(), chooser.findings()) == ((str(chooser.told), ""), (0, [])), how


@pytest.mark.parametrize("is_python", [False, True])
def test_the_choice_holds_under_run(user, is_python):
    command = user.package(NINE) if is_python else [user.program(NINE)]
    user.variables["CUDNN_PATH"] = put_all(NINE, user.home / "other")
    told = put_all(OLD_NINE, user.home / "told")
    user.run(TOOL, "install", "--cudnn", told, command[0], check=True)
    said = user.run(TOOL, "run", "--", *command, CUDNNSHIM_LOG="info", check=True).stderr
    assert re.findall(r"runs on .* at (.*)/libcudnn.so.9", said) == [str(told)]


@pytest.mark.parametrize(
    "line",
    [
        "cudn 9 x",
        "cudnn x",
        "cudnn 9",
        "cudnn 9.2 x",
        "cudnn 90 x",
        "version nine",
        "search",
        "load x",
    ],
)
def test_a_line_that_is_not_understood_is_named_and_kept(chooser, line):
    text = f"# mine\r\n{line}\r\n{chooser.conf.read_text()}".encode()
    chooser.conf.write_bytes(text)
    named = "cudnnshim.conf, line 2, is ignored"
    folder, warnings = chooser.start()
    assert (folder, warnings.count(named)) == (str(chooser.told), 1)
    code, (cause,) = chooser.findings()
    assert (code, named in cause) == (1, True)
    done = chooser.user.run(TOOL, "install", chooser.program)
    assert (done.returncode, named in done.stderr, chooser.conf.read_bytes()) == (1, True, text)


@pytest.mark.parametrize("cause", ["save it as UTF-8", "anyone could", "no cuDNN is there", "_adv"])
def test_a_choice_that_is_not_followed_is_reported(chooser, cause):
    if "UTF" in cause:
        chooser.conf.write_text(chooser.conf.read_text(), encoding="utf-16")
    elif "anyone" in cause:
        chooser.own.chmod(0o1777)
    elif cause == "_adv":
        (chooser.told / "libcudnn_adv.so.9").unlink()
    else:
        chooser.told.rename(chooser.told.with_name("moved"))
    folder, warnings = chooser.start()
    assert (folder, cause in warnings) == (str(chooser.own), True)
    assert cause in chooser.findings()[1][0]


def test_an_edit_outlives_the_next_install_and_the_uninstall(chooser):
    other = put_all(OLD_NINE, chooser.user.home / "other")
    edited = "# mine\ncudnn 9 ~/other\nsearch /not/mounted\n"
    chooser.conf.write_text(edited)
    chooser.user.run(TOOL, "install", chooser.program.parent, check=True)
    assert (chooser.start(), chooser.findings()) == ((str(other), ""), (0, []))
    assert chooser.conf.read_text().startswith("# mine\n")
    assert "/not/mounted" in chooser.conf.read_text()
    done = chooser.user.run(TOOL, "install", "--cudnn", chooser.told, chooser.program, check=True)
    assert f"replaces ~/{other.name} in" in done.stderr
    chooser.user.run(TOOL, "uninstall", chooser.program.parent, check=True)
    assert chooser.conf.read_text() == edited
