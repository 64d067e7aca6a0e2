"""`fix`, `install` and the printed commands under Wine, with Windows' own tar and Python."""

import json
import shutil
import subprocess

import pytest
from fixing import EIGHT, KEPLERS
from harness import (
    BUILD,
    MINGW,
    ROOT,
    WINE,
    WINE_COMMAND,
    answers,
    build_client,
    environment_for,
    healthy,
    link,
    link_copy,
    run,
    windows,
    wine,
)
from install_tools import snapshot
from mirror import Archives, wheels
from on_windows import TOOL, batch_file, compiled, fix, start
from shipped import environment
from stand_ins import PARTS, StandIns, put
from test_repairs import repair

pytestmark = pytest.mark.windows
KIT = StandIns(is_windows=True)
ODD = "it's $HOME `id` & (b) %PATH% ^! [c] #,;="


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Folders for PATH."""
    folder, libraries = (
        tmp_path_factory.mktemp("programs"),
        environment("tar-windows") / "Library/bin",
    )
    run(MINGW, "-municode", ROOT / "tests/stand_ins/curl.c", "-o", folder / "curl.exe")
    shutil.copy(libraries / "bsdtar.exe", folder / "tar.exe")
    # With the others the path would have a zlib.dll, and Wine's own runtime would be hidden.
    for file in libraries.glob("*.dll"):
        if not file.name.startswith(("api-ms", "ucrt")):
            link(folder / file.name, file)
    return [folder]


def mirrored(archives, folder):
    for path, contents in archives.pages.items():
        if not path.endswith("/"):
            (folder / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (folder / path[1:]).write_bytes(contents)
    return "file:///" + windows(folder).replace("\\", "/")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    return mirrored(Archives(is_windows=True), tmp_path_factory.mktemp("mirror"))


def flags_of(release, *links):
    cudart = KIT.companion("cudart", release.cuda)
    return [f"-DCLIENT={release.major}", "-DOLDEST=0", cudart, KIT.front(release), *links]


def program(folder, release, *links):
    return put(KIT.build("app.exe", "-DMAIN", *flags_of(release, *links)), folder)


def test_generated_set_ups(tmp_path, programs, tmp_path_factory):
    # The mirror lists no folders, so it must have the manifests that are asked for then.
    archives = Archives(is_windows=True)
    pages = archives.pages
    for usual, own in (("9.28.1", "9.16.0"), ("9.7.1", "9.6.0")):
        pages[f"/cudnn/redist/redistrib_{usual}.json"] = pages[
            f"/cudnn/redist/redistrib_{own}.json"
        ]
    pages["/cudnn/redist/redistrib_9.10.2.json"] = pages["/cudnn/redist/redistrib_9.2.0.json"]
    address = mirrored(archives, tmp_path_factory.mktemp("mirror"))
    repair(tmp_path, 3, "windows", path=programs, CUDNNSHIM_ARCHIVES=address)


def test_a_kepler_card_with_no_python(tmp_path, programs, mirror):
    app = program(tmp_path / "app é", KEPLERS, *(KIT.part(KEPLERS, part) for part in PARTS[8]))
    before = snapshot(app.parent)
    words = ("--gpu", "3.7", "--driver", "11.4", windows(app))
    fix(tmp_path, *words, path=programs, CUDNNSHIM_ARCHIVES=mirror, check=True)
    assert start(tmp_path, app, CUDNNSHIM_STORE="").returncode == 0
    assert "nvidia-cudnn-cu11-8.7.0.1: 8.7.0.1" in start(tmp_path, TOOL, "store").stdout
    start(tmp_path, TOOL, "uninstall", windows(app), check=True)
    assert snapshot(app.parent) == before


def test_tar_is_given_no_path_that_a_code_page_could_mangle(tmp_path, programs, mirror):
    source = r"""int main(void) {
      for (const wchar_t* c = GetCommandLineW(); *c; ++c) if (*c > 127) return 1;
      STARTUPINFOW startup = {sizeof startup};
      PROCESS_INFORMATION child;
      CreateProcessW(_wgetenv(L"REAL_TAR"), GetCommandLineW(), 0, 0, 1, 0, 0, 0, &startup, &child);
      return WaitForSingleObject(child.hProcess, INFINITE);
    }"""
    path = [compiled(tmp_path / "ansi/tar.exe", source).parent, *programs]
    app = program(tmp_path / "app", KEPLERS)
    options = {"CUDNNSHIM_ARCHIVES": mirror, "REAL_TAR": windows(programs[0] / "tar.exe")}
    fix(tmp_path / "日本 Ж", "--gpu", "3.7", windows(app), path=path, check=True, **options)
    assert start(tmp_path, app).returncode == 0


def test_an_installer_that_cannot_start_keeps_no_other_from_its_turn(tmp_path, programs, mirror):
    """pyenv-win has a script for sh beside each batch file."""
    shims = batch_file(tmp_path / "shims/pip.bat", "exit /b 3").parent
    (shims / "pip").write_text("#!/bin/sh\n")
    (shims / "uv.exe").write_text("damaged")
    app = program(tmp_path / "app", KEPLERS)
    words = ("--gpu", "3.7", windows(app))
    said = fix(tmp_path, *words, path=[shims, *programs]).stderr
    assert "uv could not get" in said
    assert "(exit code 3)" in said
    fix(tmp_path, *words, path=[shims, *programs], CUDNNSHIM_ARCHIVES=mirror, check=True)
    assert start(tmp_path, app).returncode == 0


def test_no_file_is_lost_and_no_choice_dropped(tmp_path, programs, mirror):
    app, store = program(tmp_path / "app é", KEPLERS), tmp_path / "the store é"
    words = ("--gpu", "3.7", "--driver", "11.4", windows(app))
    fix(tmp_path, *words, path=programs, CUDNNSHIM_ARCHIVES=mirror, check=True)
    given = app.with_name("cudart64_110.dll")
    (original,) = store.rglob(given.name)
    assert not given.samefile(original)
    # As earlier releases placed it.
    given.unlink()
    given.hardlink_to(original)
    fix(tmp_path, *words, check=True)
    assert (given.samefile(original), given.read_bytes()) == (False, original.read_bytes())

    conf = app.with_name("cudnnshim.conf")
    saved = "\ufeff" + conf.read_text().replace("search\t", "Search  ").replace("\n", " \r\n")
    conf.write_bytes(saved.encode() + b"search caf\xe9\r\nserch x")
    done = start(tmp_path, app, CUDNNSHIM_STORE="", check=True)
    assert "is ignored: a line must start" in done.stderr
    conf.write_bytes(saved.encode())
    start(tmp_path, TOOL, "doctor", *words, CUDNNSHIM_STORE="", check=True)

    mine = original.with_name("mine.dll")
    mine.write_text("mine")
    start(tmp_path, TOOL, "store", "clear", check=True)
    assert [store / file for file in snapshot(store)] == [mine]


@pytest.mark.parametrize("cause", ["SHA-256", "leads outside"])
def test_a_bad_archive(tmp_path, programs, cause):
    archives = Archives(True, [KEPLERS._replace(minor=7)], {"a/../../../../escaped": b"x"})
    if cause == "SHA-256":
        archives.pages = {k: v + b"x" * k.endswith(".zip") for k, v in archives.pages.items()}
    app, address = program(tmp_path / "app", KEPLERS), mirrored(archives, tmp_path / "mirror")
    done = fix(tmp_path, "--gpu", "3.7", windows(app), path=programs, CUDNNSHIM_ARCHIVES=address)
    assert (done.returncode, cause in done.stderr.splitlines()[-1]) == (1, True)
    assert [*(tmp_path / "the store é").iterdir(), *app.parent.iterdir()] == [app]


def pip_settings():
    return {
        "PIP_NO_INDEX": 1,
        "PIP_FIND_LINKS": windows(wheels(is_windows=True)),
        "PIP_CONFIG_FILE": "nul",
    }


@pytest.fixture
def extension(tmp_path):
    """Gives a venv's Python, and the command that uses a client there."""
    root, base = tmp_path / ODD.replace(";", ""), environment("python-windows")
    wine(base / "python.exe", "-m", "venv", "--without-pip", windows(root))
    shutil.copytree(next(base.glob("[Ll]ib/site-packages/pip")), root / "Lib/site-packages/pip")
    file = put(KIT.build("net.pyd", *flags_of(EIGHT)), root / "Lib/site-packages/net")
    script = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).work())"
    return root, [root / "Scripts/python.exe", "-B", "-c", script, windows(file)]


def test_a_python_with_its_own_pip(tmp_path, extension):
    root, command = extension
    fix(tmp_path, windows(root), check=True, **pip_settings())
    assert start(tmp_path, *command, CUDNNSHIM_STORE="").returncode == 0
    assert not (root / "Lib/site-packages/nvidia").exists()


def fixes_in(report):
    findings = json.loads(report[report.index("{") : report.rindex("}") + 1])["findings"]
    return [each["fix"] for each in findings if each["severity"] == "problem"]


def test_the_commands_pasted_into_cmd(tmp_path, extension):
    root, command = extension
    fixes = fixes_in(start(tmp_path, TOOL, "doctor", "--json", windows(root)).stdout)
    variables = environment_for(WINE | pip_settings())
    # Wine's takes one line from a pipe.
    options = {"env": variables, "capture_output": True, "text": True}
    said = [
        subprocess.run([*WINE_COMMAND, "cmd"], input=f"{each}\r\n", check=False, **options)
        for each in fixes
    ]
    assert start(tmp_path, *command).returncode == 0, (fixes, said)


def test_the_commands_for_powershell_as_linuxs_reads_them(tmp_path, extension):
    """Windows' own does not run here, so a cmd of that name starts the doctor."""
    root, _ = extension
    shell, cmd = tmp_path / "powershell.exe", BUILD / "wine/drive_c/windows/system32/cmd.exe"
    # With that mark, Wine would start its own stub of that name.
    shell.write_bytes(cmd.read_bytes().replace(b"Wine builtin DLL", bytes(16)))
    asked = wine(shell, "/c", windows(TOOL), "doctor", "--json", ".", cwd=root, check=False)
    script = """$errors = $null
        $parser = [Management.Automation.Language.Parser]
        $tree = $parser::ParseInput($env:LINE, [ref]$null, [ref]$errors)
        $errors; $tree.FindAll({ $args[0].GetType().Name -match 'Chain' }, $true)
        $tree.FindAll({ $args[0] -is [Management.Automation.Language.CommandAst] }, $true) |
            ForEach-Object { $_.CommandElements.Extent.Text | ForEach-Object {
                if ($_.StartsWith('"')) { Invoke-Expression $_ } else { $_ } } }"""
    pwsh = (environment("powershell") / "bin/pwsh", "-NoProfile", "-c", script)
    words = run(*pwsh, LINE=fixes_in(asked.stdout)[0], POWERSHELL_TELEMETRY_OPTOUT=1).stdout
    assert words.splitlines() == [
        *(windows(root / "Scripts/python.exe"), "-m", "pip", "install", "nvidia-cudnn-cu12>=9.16"),
        *(windows(TOOL), "install", windows(root)),
    ]


@pytest.mark.parametrize("fault", ["32-bit", "broken"])
def test_a_zlib_that_cannot_load_is_set_aside(tmp_path, needs_zlib, fault):
    app = build_client(link_copy(needs_zlib, tmp_path / "app") / "app.exe", 8, compiler=MINGW)
    # Wine renames the file that a link leads to.
    (front := app.with_name("cudnn64_8.dll")).unlink()
    shutil.copy(needs_zlib / front.name, front)
    zlib = TOOL.with_name("zlibwapi.dll").read_bytes()
    bad = zlib.replace(b"PE\0\0d\x86", b"PE\0\0L\1") if fault == "32-bit" else zlib[:999]
    app.with_name("zlibwapi.dll").write_bytes(bad)
    before = snapshot(app.parent)
    start(tmp_path, TOOL, "install", windows(app.parent), check=True)
    assert app.with_name("zlibwapi.dll").read_bytes() == zlib
    assert answers(start(tmp_path, app)) == healthy(8904)
    start(tmp_path, TOOL, "uninstall", windows(app.parent), check=True)
    assert snapshot(app.parent) == before
