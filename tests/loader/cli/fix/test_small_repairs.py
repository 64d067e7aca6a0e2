"""A repair reaches only the file that failed, and only while that would still fail."""

import json
import shutil

import pytest
from fixing import EIGHT, KIT, NINE, put_all
from harness import PACKAGES, TOOL, library, shim
from install_tools import RECORD, fingerprint, snapshot
from serving import MAPS, cublas_in
from stand_ins import put

OPENS = 'void* dlopen(); int work(void) { return !dlopen("libcublas.so.12", 2); }'


def loaded_by(user, python, script):
    return user.run(python, "-B", "-c", f"{script}\n{MAPS}", check=True).stdout


def report(user, *words):
    return json.loads(user.run(TOOL, "doctor", "--json", "--no-gpu-test", *words).stdout)


@pytest.fixture
def package(user):
    """It lacks cuDNN 8 and the CUDA runtime, and its environment has cuDNN 9."""
    command = user.package(EIGHT)
    put_all(NINE, user.home / "env" / PACKAGES / "nvidia/cudnn/lib")
    return command


def test_no_other_start_of_that_python_notices_it(user, package):
    before = snapshot(user.home)
    user.fix(package[0], check=True)
    assert user.run(*package).returncode == 0
    changed = {file for file, held in snapshot(user.home).items() if before.get(file) != held}
    own = package[-1].parent.relative_to(user.home)
    assert {file.name for file in changed if not file.is_relative_to(own)} == {RECORD}
    other = library(user.home / "env" / PACKAGES / "other/libcudnn.so.8", "int brand_new;")
    script = f"import ctypes; ctypes.CDLL('{other}'); ctypes.CDLL('libcudnn.so.8').brand_new"
    assert "cudnnshim" not in loaded_by(user, package[0], script).replace(str(user.home), "")


def test_a_library_that_is_opened_later_is_not_loaded_before(user):
    python, *_, client = user.package(NINE)
    put_all(NINE, client.parent)
    source = f"int cudnnCreate(); int use(void) {{ return cudnnCreate(); }} {OPENS}"
    library(client, source, KIT.front(NINE), "-Wl,-rpath,$ORIGIN")
    client.with_name("libcublas.so.12").unlink()
    library(client.parents[1] / "nvidia/cublas/lib/libcublas.so.12")
    user.fix(python, check=True)
    load = f"import ctypes; net = ctypes.CDLL('{client}')"
    assert "libcublas" not in loaded_by(user, python, load)
    assert "libcublas" in loaded_by(user, python, f"{load}; assert net.work() == 0")


@pytest.mark.parametrize("upgrade", ["the client", "its dependencies", "an uninstall"])
def test_after_an_upgrade_it_steps_aside_and_a_second_fix_removes_it(user, upgrade):
    python, *words, client = user.package(EIGHT, KIT.front(EIGHT), "-Wl,-rpath,$ORIGIN/own")
    put_all(NINE, user.home / "env" / PACKAGES / "nvidia/cudnn/lib")
    original = client.read_bytes()
    user.fix(python, check=True)
    put_all(EIGHT, client.with_name("own"))
    if upgrade != "its dependencies":
        client.unlink()
    if upgrade == "the client":
        client.write_bytes(original + bytes(8))
    if upgrade == "an uninstall":
        shutil.rmtree(client.parent)
    else:
        used = loaded_by(user, python, f"import ctypes; ctypes.CDLL('{client}').work()")
        assert "nvidia" not in used and "cudnnshim.libs" not in used
    found = report(user, python)
    assert found["healthy"] and "no longer needed" in str(found["findings"])
    user.fix(python, check=True)
    assert not list(user.home.rglob("*cudnnshim*"))
    assert upgrade == "an uninstall" or user.run(python, *words, client).returncode == 0


def test_a_repair_that_a_reinstall_has_undone_is_a_problem(user, package):
    original = package[-1].read_bytes()
    user.fix(package[0], check=True)
    fixed = snapshot(user.home)
    package[-1].unlink()
    package[-1].write_bytes(original)
    package[-1].chmod(0o755)
    found = report(user, package[0])
    assert (found["verdict"], "has been undone" in str(found["findings"])) == ("fails", True)
    user.fix(package[0], check=True)
    assert snapshot(user.home) == fixed


def test_a_shell_that_has_the_libraries_does_not_take_it_for_obsolete(user):
    command = user.package(EIGHT, KIT.front(EIGHT), "-Wl,--enable-new-dtags,-rpath,$ORIGIN")
    put_all(NINE, user.home / "env" / PACKAGES / "nvidia/cudnn/lib")
    user.fix(command[0], check=True)
    user.fix(command[0], LD_LIBRARY_PATH=put_all(EIGHT, user.home / "module"), check=True)
    assert user.run(*command).returncode == 0


def test_a_package_that_links_only_cublas(user):
    python, *words, client = user.package(NINE)
    files = cublas_in(user.home / "env" / PACKAGES / "nvidia/cublas/lib")
    library(client, "int work(void) { return 0; }", "-Wl,--no-as-needed", min(files))
    user.fix(python, check=True)
    assert user.run(python, *words, client).returncode == 0


def test_builds_for_several_cudas_are_not_all_needed(user):
    python, *_, client = user.package(NINE)
    for cuda in (11, 12):
        runtime = KIT.companion("cudart", cuda)
        library(client.with_name(f"for{cuda}.so"), "", "-Wl,--no-as-needed", runtime)
    client.unlink()
    assert user.problems(python) == []


def as_start_up_files(user, packages):
    """Format 2, in which every start of the Python loaded the shim, and a hook the rest."""
    runtime = put(KIT.companion("cudart", 12), user.home / "toolkit")
    load = "import ctypes; ctypes.CDLL({!r})\n".format
    first = f"'libnet' in name and own({str(runtime)!r})"
    hook = f"import ctypes; ctypes.CDLL = lambda name, own=ctypes.CDLL: ({first}, own(name))[1]\n"
    told = put_all(NINE, user.home / "told")
    files = {
        "libcudnn.so.8": shim(8).read_bytes() + b"older",
        "cudnnshim.conf": f"cudnn\t8\t{told}\nload\tnet\t{runtime}\n".encode(),
        "cudnnshim-v8.pth": load(str(packages / "libcudnn.so.8")).encode(),
        "cudnnshim-libraries.pth": hook.encode(),
    }
    listed = []
    for name, contents in files.items():
        (packages / name).write_bytes(contents)
        placed = {"file": f"{PACKAGES}/{name}", "fingerprint": fingerprint(contents)}
        listed.append(placed | {"level": 8 * name.startswith("lib"), "replaces": False})
    record = {"format": 2, "complete": True, "files": listed}
    (user.home / "env" / RECORD).write_text(json.dumps(record))
    (told / "libcudart.so.12").unlink()
    return told


@pytest.mark.parametrize("command", ["fix", "uninstall"])
def test_the_start_up_files_of_an_earlier_release_are_upgraded_and_undone(user, command):
    package, packages = user.package(EIGHT), user.home / "env" / PACKAGES
    before = snapshot(packages)
    told = as_start_up_files(user, packages)
    assert user.run(*package).returncode == 0
    found = report(user, package[0])
    assert (found["verdict"], "an earlier cudnnshim" in str(found["findings"])) == ("works", True)
    if command == "fix":
        user.fix(package[0], check=True)
        assert (list(packages.glob("*cudnn*")), user.stored()) == ([], {})
        assert str(told) in user.run(*package, CUDNNSHIM_LOG="info", check=True).stderr
    user.run(TOOL, "uninstall", package[0], check=True)
    assert snapshot(packages) == before


def test_what_they_loaded_for_a_script_is_still_given_to_it(user):
    python, *_, client = user.package(EIGHT)
    shutil.rmtree(client.parent)
    as_start_up_files(user, user.home / "env" / PACKAGES)
    user.fix(python, check=True)
    assert "libcudnn" not in loaded_by(user, python, "import ctypes")
    script = "import ctypes; print(ctypes.CDLL('libcudnn.so.8').cudnnGetVersion())"
    assert user.run(python, "-c", script).stdout == "8907\n"


def test_a_watched_run_leaves_out_what_we_load(user, package):
    user.fix(package[0], check=True)
    for launcher in ([], [TOOL, "run", "--"]):
        found = report(user, "--", *launcher, *package)
        assert [each["file"].split("/")[-1] for each in found["today"]] == ["libnet.so"]
        assert found["verdict"] == "works"
