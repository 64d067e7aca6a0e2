"""The doctor's commands are pasted into the shell that it was started from, and must cure."""

import json

import pytest
from fixing import EIGHT, KIT, NINE, OLD_NINE, put_all
from harness import BUILD, PACKAGES, TOOL, joined, library
from shipped import environment
from stand_ins import put

ODD = 'it\'s "a" $HOME `id` & (b) %PATH% ^! [c] #\u2018d\u2019 \u201ce\u201d -- é'


def program_with_nothing(user):
    program = user.program(EIGHT, folder=ODD)
    return program.parent, [program]


def program_that_only_run_reaches(user):
    user.variables["CUDNNSHIM_PATH"] = user.home / "gone"
    program = user.program(NINE, folder=f"../{ODD}", own_path=None)
    return program, [program]


def venv_with_the_wheel_of_another_cuda(user):
    command = user.package(OLD_NINE, folder=ODD)
    user.has_gpu("86", 11080)
    install = ("uv", "pip", "install", "--python", command[0], "nvidia-cudnn-cu12")
    user.run(*install, "nvidia-cublas-cu11", check=True)
    return command[0], command


def venv_with_its_own_pip(user):
    command = user.package(NINE, folder=ODD)
    packages = user.home / ODD / PACKAGES
    (packages / "pip").symlink_to(BUILD / "venv" / PACKAGES / "pip")
    put_all(NINE, packages / "nvidia/cudnn/lib").joinpath("libcudart.so.12").unlink()
    return command[0], command


def program_that_is_newer_than_the_shim(user):
    folder = user.home / ODD
    source = "int cudnnOfTomorrow(void) { return 0; }"
    front = library(
        folder / "cudnn/libcudnn.so.7",
        source + "long cudnnGetVersion() { return 7605; }"
        "int cudnnCreateTensorDescriptor() { return 0; }"
        "int cudnnDestroyTensorDescriptor() { return 0; }",
    )
    (folder / "main.c").write_text(
        "int cudnnOfTomorrow(); int main() { return cudnnOfTomorrow(); }"
    )
    user.run("cc", folder / "main.c", front, "-o", folder / "prog", PATH="/usr/bin", check=True)
    user.variables["CUDNN_PATH"] = front.parent
    return folder / "prog", [folder / "prog"]


def stub_before_the_driver(user):
    program = user.program(NINE)
    put_all(NINE, program.parent / "lib")
    user.has_gpu("86", 13000)
    # Its name is how the doctor knows a stub without starting it.
    stub = put(KIT.driver(34), user.home / ODD / "stubs")
    user.variables["LD_LIBRARY_PATH"] = joined(stub.parent, user.variables["LD_LIBRARY_PATH"])
    return program, [program]


SHELLS = {
    "sh": ('"$WORD0" doctor --json --no-gpu-test "$WORD1"', "{} && exec {}", '"$WORD{}"'),
    "pwsh": (
        "& $env:WORD0 doctor --json --no-gpu-test $env:WORD1",
        "{}; if ($?) {{ & {} }}; exit !$?",
        "$env:WORD{}",
    ),
}


@pytest.mark.parametrize("shell", ["sh", pytest.param("pwsh", marks=pytest.mark.windows)])
@pytest.mark.parametrize(
    "set_up",
    [
        program_with_nothing,
        program_that_only_run_reaches,
        venv_with_the_wheel_of_another_cuda,
        venv_with_its_own_pip,
        program_that_is_newer_than_the_shim,
        stub_before_the_driver,
    ],
)
def test_on_linux(user, shell, set_up):
    target, command = set_up(user)
    ask, then, word = SHELLS[shell]
    start = ["sh"] if shell == "sh" else [environment("powershell") / "bin/pwsh", "-NoProfile"]
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": 1, "POWERSHELL_UPDATECHECK": "Off"}

    def paste(line, *words):
        return user.run(*start, "-c", line, **quiet, **{f"WORD{i}": x for i, x in enumerate(words)})

    assert user.run(*command).returncode != 0
    findings = json.loads(paste(ask, TOOL, target).stdout)["findings"]
    fixes = [each["fix"] for each in findings if each["severity"] == "problem"]
    assert fixes and all(fixes)
    # A command that starts the program is given once for each problem, and only the last can work.
    program = " ".join(word.format(i) for i in range(len(command)))
    last = fixes.pop() if " run -- " in fixes[-1] else then.format(fixes.pop(), program)
    done = paste("\n".join([*fixes, last]), *command)
    assert done.returncode == 0, (fixes, last, done.stderr)
