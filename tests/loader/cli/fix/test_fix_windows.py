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
    answers,
    build_client,
    environment_for,
    healthy,
    link_copy,
    run,
    windows,
    wine,
)
from install_tools import snapshot
from mirror import Archives, wheels
from shipped import environment
from stand_ins import PARTS, StandIns, put
from test_repairs import repair

pytestmark = pytest.mark.windows
KIT, TOOL = StandIns(is_windows=True), BUILD / "windows/stage/bin/cudnnshim.exe"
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
            (folder / file.name).symlink_to(file)
    return [folder]


def mirrored(archives, folder):
    for path, contents in archives.pages.items():
        if not path.endswith("/"):
            (folder / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (folder / path[1:]).write_bytes(contents)
    return windows(folder)


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    return mirrored(Archives(is_windows=True), tmp_path_factory.mktemp("mirror"))


def flags_of(release, *links):
    cudart = KIT.companion("cudart", release.cuda)
    return [f"-DCLIENT={release.major}", "-DOLDEST=0", cudart, KIT.front(release), *links]


def program(folder, release, *links):
    return put(KIT.build("app.exe", "-DMAIN", *flags_of(release, *links)), folder)


def start(home, *command, **options):
    variables = {
        "CUDNNSHIM_STORE": windows(home / "the store é"),
        "WINEDLLOVERRIDES": "winedbg.exe=d",
    }
    return wine(*command, **{"check": False, **variables} | options)


def fix(home, *words, **options):
    return start(home, TOOL, "fix", "--yes", *words, **options)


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
    repair(tmp_path, 3, is_windows=True, path=programs, CUDNNSHIM_ARCHIVES=address)


def test_a_kepler_card_with_no_python(tmp_path, programs, mirror):
    app = program(tmp_path / "app é", KEPLERS, *(KIT.part(KEPLERS, part) for part in PARTS[8]))
    before = snapshot(app.parent)
    words = ("--gpu", "3.7", "--driver", "11.4", windows(app))
    fix(tmp_path, *words, path=programs, CUDNNSHIM_ARCHIVES=mirror, check=True)
    assert start(tmp_path, app, CUDNNSHIM_STORE="").returncode == 0
    assert "nvidia-cudnn-cu11-below-8.8.0: 8.7.0.1" in start(tmp_path, TOOL, "store").stdout
    start(tmp_path, TOOL, "uninstall", windows(app), check=True)
    assert snapshot(app.parent) == before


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
    (root / "Lib/site-packages/pip").symlink_to(next(base.glob("[Ll]ib/site-packages/pip")))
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
        subprocess.run(["wine", "cmd"], input=f"{each}\r\n", check=False, **options)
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
