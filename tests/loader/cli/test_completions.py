"""Tab completion, in the real shells."""

import os
import pty
import select
import subprocess

import pytest
from harness import TOOL, environment_for, run, tool
from shipped import environment

# What is typed before Tab, and the line after it.
LINES = {
    "doc": "doctor",
    "doctor --insp": "doctor --inspect-only",
    "fix --gpu 8.6 --rep": "fix --gpu 8.6 --replace-faulty",
    "store cl": "store clear",
    "store clear --u": "store clear --unused",
    "run --trace=su": "run --trace=summary",
    "completions z": "completions zsh",
    "doctor my": "doctor myapp",
    "replay --cudnn my": "replay --cudnn myapp",
    "run -- prog --tra": "run -- prog --tra",
    "conf": "conf",
}


def offers(*words):
    lines = tool("__complete", *words, check=True).stdout.splitlines()
    return [line.split("\t")[0] for line in lines]


def test_the_values_of_an_option_are_offered_and_a_file_is_left_to_the_shell():
    assert offers("flags", "--level", ":") == list("456789")
    assert offers("doctor", ":") == offers("fix", "--cudnn", ":") == offers() == []


def after_tab(shell, set_up, folder, path):
    """Types each line into the shell, and then has that print the line instead of running it."""
    keyboard, terminal = pty.openpty()
    variables = environment_for({"PATH": f"{path}:/usr/bin:/bin", "HOME": folder, "TERM": "xterm"})
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    # With the terminal as its own, which its line editor needs.
    command = ["setsid", "--ctty", *shell]
    with subprocess.Popen(command, env=variables, cwd=folder, **streams) as process:

        def enter(line):
            os.write(keyboard, f"{line}\n".encode())
            shown = b""
            while b"ready>" not in shown:
                assert select.select([keyboard], [], [], 120)[0], shown
                shown += os.read(keyboard, 1 << 16)

        try:
            enter(f"{set_up}; PS1=$(printf 'rea%s>' dy); cudnnshim_() {{ echo $* >>lines; }}")
            for typed in LINES:
                # Ctrl+A, and then to the end of the first word.
                os.write(keyboard, f"cudnnshim {typed}\t\x01\x1bf".encode())
                enter("_" if shell[0] == "bash" else "\x02_")
        finally:
            process.kill()
    return (folder / "lines").read_text().splitlines()


BASH, ZSH = ["bash", "--norc", "--noprofile"], ["zsh", "-f"]
COMPINIT = "bindkey -e; autoload compinit; compinit -u -D"


@pytest.mark.parametrize(
    ("shell", "set_up"),
    [
        (BASH, 'eval "$(cudnnshim completions bash)"'),
        (ZSH, f'{COMPINIT}; eval "$(cudnnshim completions zsh)"'),
        (ZSH, f"fpath+=PREFIX/share/zsh/site-functions; {COMPINIT}"),
    ],
    ids=["bash", "zsh", "zsh from fpath"],
)
def test_in_a_shell(prefix, tmp_path, shell, set_up):
    (tmp_path / "myapp").touch()
    set_up = set_up.replace("PREFIX", str(prefix))
    assert after_tab(shell, set_up, tmp_path, prefix / "bin") == list(LINES.values())


@pytest.mark.windows
def test_in_powershell(tmp_path):
    """Linux's, since Windows' own does not run under Wine."""
    (tmp_path / "myapp").touch()
    script = """cudnnshim completions powershell | Out-String | Invoke-Expression
        $env:LINES_TYPED -split ';' | ForEach-Object {
            $line = "cudnnshim $_"
            $found = TabExpansion2 $line $line.Length
            if ($found.CompletionMatches) {
                $line = $line.Substring(0, $found.ReplacementIndex)
                $line += $found.CompletionMatches.CompletionText
            }
            $line.Substring(10).Replace('./', '')
        }"""
    pwsh = (environment("powershell") / "bin/pwsh", "-NoProfile", "-c", script)
    variables = {"PATH": f"{TOOL.parent}:/usr/bin:/bin", "POWERSHELL_TELEMETRY_OPTOUT": 1}
    done = run(*pwsh, cwd=tmp_path, LINES_TYPED=";".join(LINES), **variables)
    assert done.stdout.splitlines() == list(LINES.values())
