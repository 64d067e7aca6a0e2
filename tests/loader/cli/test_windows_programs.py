"""Which program a word stands for on Windows, and where each kind of program looks for DLLs."""

import json
import shutil

import pytest
from fixing import EIGHT
from harness import CARD, MINGW, library, windows, wine
from on_windows import TOOL, batch_file, compiled, fix, python, python_venv, start
from stand_ins import StandIns, put

pytestmark = pytest.mark.windows
KIT = StandIns(is_windows=True)
FAMILY = "PythonSoftwareFoundation.Python.3.11_qbz5n2kfra8p0"
WORK = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).work())"


def extension(packages, *flags):
    links = flags or [KIT.front(EIGHT)]
    built = KIT.build("net.pyd", "-DCLIENT=8", "-DOLDEST=0", KIT.companion("cudart", 12), *links)
    return put(built, packages / "net")


def opener(packages):
    file = extension(packages, '-DOPENS="cudnn64_8.dll"')
    put(KIT.companion("cudart", 12), file.parent)
    return file


def toolkit(folder):
    KIT.put_cudnn(EIGHT, folder)
    for stem in ("cudart", "cublas", "cublasLt"):
        put(KIT.companion(stem, 12), folder)
    put(KIT.zlib(), folder)
    return folder


def minimal_python(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for each in ("python.exe", "python311.dll", "zlib.dll", "Library/bin/ffi-8.dll"):
        shutil.copy(python().parent / each, folder)
    return folder


def doctor(home, *words, **options):
    return start(home, TOOL, "doctor", *CARD, *words, **options)


def verdict(home, target, *words, **options):
    return json.loads(doctor(home, "--json", *words, windows(target), **options).stdout)["verdict"]


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    program = python_venv(tmp_path_factory.mktemp("env"))
    extension(program.parents[1] / "Lib/site-packages")
    return program


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """The python.exe and python3.exe of a Windows that has no Python."""
    folder = tmp_path_factory.mktemp("Microsoft") / "WindowsApps"
    shutil.copy(
        compiled(folder / "python.exe", "int main() { return 9009; }"), folder / "python3.exe"
    )
    return folder


@pytest.mark.parametrize("launcher", ["python.exe", "python.bat", "py.exe"])
def test_the_python_that_would_run_a_script_is_found(tmp_path, env, stock, launcher):
    folder = env.parent if launcher == "python.exe" else tmp_path / "shims"
    if launcher == "python.bat":
        batch_file(folder / launcher, f'"{windows(env)}" %*')
        (folder / "python").write_text("#!/bin/sh\n")
    if launcher == "py.exe":
        compiled(
            folder / launcher, f"int main() {{ return puts({json.dumps(windows(env))}) < 0; }}"
        )
    (script := tmp_path / "a/b/job/train.py").parent.mkdir(parents=True)
    script.write_text("import net")
    for target in (windows(script), "python"):
        assert "net.pyd" in doctor(tmp_path, target, path=[stock, folder], cwd=script.parent).stdout


def test_a_venv_has_nothing_of_the_python_that_it_was_made_with(tmp_path):
    base = minimal_python(tmp_path / "base")
    extension(base / "Lib/site-packages")
    root = python_venv(tmp_path / "env").parents[1]
    (root / "pyvenv.cfg").write_text(
        f"home = {windows(base)}\ninclude-system-site-packages = false"
    )
    for folder in ("Lib", "DLLs"):
        ignored = shutil.ignore_patterns("site-packages", "test", "idlelib", "*.pdb", "*.pyc")
        shutil.copytree(python().parent / folder, base / folder, ignore=ignored, dirs_exist_ok=True)
    said = doctor(tmp_path, windows(root)).stdout
    assert ("net.pyd" in said, "could not be asked" in said) == (False, False)


def test_a_pyinstaller_application_is_named_by_its_program_and_has_a_folder_for_dlls(tmp_path):
    app = compiled(tmp_path / "app/app.exe", "int main() { return 0; }")
    extension(own := tmp_path / "app/_internal")
    (own / "base_library.zip").touch()
    assert verdict(tmp_path, app, path=[toolkit(tmp_path / "cuda")]) == "fails"
    toolkit(own)
    assert verdict(tmp_path, app) == "works"


def test_with_only_the_stores_offer_there_is_no_python(tmp_path, stock):
    done = doctor(tmp_path, "python", path=[stock], cwd=tmp_path)
    assert (done.returncode, "only opens the Microsoft Store" in done.stderr) == (2, True)


def test_a_script_that_pip_has_made_a_program_stands_for_its_python(tmp_path, env):
    code = """from pip._vendor.distlib.scripts import ScriptMaker; import sys
maker = ScriptMaker(None, sys.argv[1]); maker.executable = sys.argv[2]
maker.make('train = net:main')"""
    (tmp_path / "make.py").write_text(code)
    wine(python(), windows(tmp_path / "make.py"), windows(tmp_path), windows(env))
    assert "net.pyd" in doctor(tmp_path, "train", path=[tmp_path]).stdout


@pytest.mark.parametrize("way", ["run", "doctor"])
def test_a_batch_file_on_path_is_started_and_its_words_stay_text(tmp_path, way):
    source = 'int main(int n, char** words) { while (*++words) printf("[%s]", *words); }'
    echo = compiled(tmp_path / "echo.exe", source)
    shims = batch_file(tmp_path / "my shims/train.cmd", f'"{windows(echo)}" %*').parent
    words = ["a&b", "x>=1,<2", "two words", "--k=v", ""]
    said = start(tmp_path, TOOL, way, "--", "train", *words, path=[shims], cwd=tmp_path).stdout
    assert "".join(f"[{word}]" for word in words) in said


def test_the_stores_python_does_not_look_on_path(tmp_path):
    """Nothing here is a packaged app, so flags that mean the same ask for its search."""
    home = tmp_path / "WindowsApps" / FAMILY
    program, path = python_venv(tmp_path / "env"), [toolkit(tmp_path / "cuda")]
    root, settings = program.parents[1], program.parents[1] / "pyvenv.cfg"
    file, usual = opener(root / "Lib/site-packages"), settings.read_text()
    packaged = "import ctypes; ctypes.windll.kernel32.SetDefaultDllDirectories(0x1000); "
    command = (program, "-c", packaged + "import net; " + WORK, windows(file))
    assert verdict(tmp_path, root, "--inspect-only", path=path) == "works"
    assert start(tmp_path, *command, path=path).returncode != 0

    settings.write_text(f"home = {windows(home)}\ninclude-system-site-packages = false\n")
    assert verdict(tmp_path, root, "--inspect-only", path=path) == "fails"
    assert "Store's Python does not look for DLLs on PATH" in doctor(
        tmp_path, windows(root), path=path
    ).stdout.replace("\n  ", " ")
    assert (
        "Store's Python"
        in start(tmp_path, TOOL, "run", "--", windows(program), "-V", path=path).stderr
    )
    assert "fetch" not in fix(tmp_path, *CARD, windows(root), path=path, check=True).stdout
    settings.write_text(usual)
    assert start(tmp_path, *command, path=path).returncode == 0


def test_the_stores_python_is_repaired_where_its_pip_installs(tmp_path):
    prefix = tmp_path / "WindowsApps" / FAMILY.replace("_", "_3.11.2544.0_x64__")
    (prefix / "Lib/site-packages").mkdir(parents=True)
    minimal_python(prefix)
    packages = tmp_path / f"Packages/{FAMILY}/LocalCache/local-packages/Python311/site-packages"
    opener(packages)
    # Wine sets this variable itself for the first program.
    tool = batch_file(
        tmp_path / "tool.bat", f'set "LOCALAPPDATA={windows(tmp_path)}"\r\n@"{windows(TOOL)}" %*'
    )
    options = {"path": [toolkit(tmp_path / "cuda")], "check": True}
    start(tmp_path, "cmd", "/c", windows(tool), "fix", "-y", *CARD, windows(prefix), **options)
    assert [*packages.glob("*.pth")]
    assert not [*prefix.rglob("*cudnn*")]
    start(tmp_path, "cmd", "/c", windows(tool), "uninstall", windows(prefix), **options)
    assert [each.name for each in packages.iterdir()] == ["net"]


def test_a_repair_holds_in_the_children_of_a_python(tmp_path):
    program = python_venv(tmp_path / "env")
    file = extension(tmp_path / "env/Lib/site-packages")
    fix(tmp_path, *CARD, windows(program), path=[toolkit(tmp_path / "cuda")], check=True)
    again = (
        "import net, subprocess, sys; sys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))"
    )
    start(tmp_path, program, "-c", again, "-c", WORK, windows(file), check=True)


def test_an_embedded_python_reads_no_start_up_files(tmp_path):
    base, root = python().parent, minimal_python(tmp_path / "embedded")
    file = extension(root / "Lib/site-packages")
    folders = [windows(base / "Lib"), windows(base / "DLLs"), "Lib\\site-packages", "#import site"]
    (root / "python311._pth").write_text("\n".join(folders))
    fix(tmp_path, *CARD, windows(root), path=[toolkit(tmp_path / "cuda")], check=True)
    start(tmp_path, root / "python.exe", "-c", WORK, windows(file), check=True)


@pytest.mark.parametrize(("release", "expected"), [("3.7.9", "works"), ("3.8.0", "fails")])
def test_an_extension_links_through_path_until_3_8(tmp_path, release, expected):
    extension(tmp_path / "env/Lib/site-packages")
    (tmp_path / "env/pyvenv.cfg").write_text(f"home = C:\\Python\nversion = {release}\n")
    path = [toolkit(tmp_path / "cuda")]
    assert verdict(tmp_path, tmp_path / "env", "--inspect-only", path=path) == expected


def test_what_a_plug_in_or_its_library_opens_is_put_beside_the_program(tmp_path):
    """The plug-in's own NVRTC is damaged. The one in its place opens its builtins by name."""
    cuda, root = toolkit(tmp_path / "cuda/bin"), tmp_path / "app"
    library(cuda / "nvrtc-builtins64_124.dll", "int unused;", compiler=MINGW)
    source = """#include <windows.h>
        int compile(void) { return !LoadLibraryA("nvrtc-builtins64_124.dll"); }"""
    nvrtc = library(cuda / "nvrtc64_120_0.dll", source, compiler=MINGW)
    source = """#include <windows.h>
        int compile(void), cudnnGetVersion(void);
        int work(void) {
          return !cudnnGetVersion() || compile() || !LoadLibraryA("cublas64_12.dll");
        }"""
    library(root / "plugins/p.dll", source, nvrtc, KIT.front(EIGHT), compiler=MINGW)
    source = r"""int main(void) {
      char file[999];
      GetFullPathNameA("plugins\\p.dll", 999, file, 0);
      HMODULE p = LoadLibraryExA(file, 0, LOAD_WITH_ALTERED_SEARCH_PATH);
      return p ? GetProcAddress(p, "work")() : 5;
    }"""
    app = compiled(root / "app.exe", source)
    (root / "plugins" / nvrtc.name).write_bytes(nvrtc.read_bytes()[:999])
    fix(
        tmp_path,
        *CARD,
        windows(root),
        CUDA_PATH=windows(cuda.parent),
        CUDNN_PATH=windows(cuda),
        check=True,
    )
    start(tmp_path, app, cwd=root, check=True)


def test_the_console_is_left_as_it_was(tmp_path):
    source = r"""int run(char* line, DWORD flags) {
      STARTUPINFOA startup = {sizeof startup};
      PROCESS_INFORMATION child;
      DWORD code = 9;
      CreateProcessA(0, strdup(line), 0, 0, 0, flags, 0, 0, &startup, &child);
      WaitForSingleObject(child.hProcess, INFINITE);
      GetExitCodeProcess(child.hProcess, &code);
      return code;
    }
    int main(int count, char** words) {
      if (count == 1) return run("console.exe inner", CREATE_NO_WINDOW);
      DWORD before, after;
      HANDLE screen = GetStdHandle(STD_OUTPUT_HANDLE);
      if (!SetConsoleOutputCP(850) || !GetConsoleMode(screen, &before)) return 1;
      if (run("cudnnshim.exe doctor", 0) > 1) return 2;
      if (GetConsoleOutputCP() != 850) return 3;
      return GetConsoleMode(screen, &after) && after == before ? 0 : 4;
    }"""
    program = compiled(tmp_path / "console.exe", source)
    assert start(tmp_path, program, path=[TOOL.parent], cwd=tmp_path).returncode == 0
