"""What `install` gives a client besides the shim, and the targets that it takes."""

import json
import shutil

import pytest
from fixing import EIGHT, KIT, NINE, OLD_NINE, client_flags, put_all
from harness import BASE_PYTHON, PACKAGES, TOOL, library, link_copy, real
from install_tools import RECORD, snapshot
from serving import MAPS
from shipped import environment
from stand_ins import PARTS, put

EXTENSION = """int work(void);
    struct { long head[5]; const char* name; long rest[7]; } module = {{1}, "net", {0, -1}};
    void* PyModule_Create2(void*, int);
    void* PyInit_net(void) { return work() == 0 ? PyModule_Create2(&module, 1013) : 0; }"""


def install(user, *words, **options):
    return user.run(TOOL, "install", *words, check=True, **options)


def test_only_the_python_that_comes_to_the_client_loads_its_companions(user):
    python, *_, client = user.package(NINE)
    packages = client.parent.parent
    put_all(NINE, packages / "nvidia/cudnn/lib")
    library(client.with_name("net.so"), EXTENSION, client, "-Wl,-rpath,$ORIGIN")
    before = snapshot(user.home)
    install(user, python)
    probe = (
        "import importlib.util, math, ctypes; importlib.util.find_spec('net'); ctypes.CDLL(None)"
    )
    assert "libcudart" not in user.run(python, "-B", "-c", f"{probe}; {MAPS}", check=True).stdout

    moved = (user.home / "env").rename(user.home / "moved")
    done = user.run(moved / "bin/python", "-B", "-c", f"import net.net; {MAPS}", check=True)
    assert "libcudart" in done.stdout
    assert "already installed" in install(user, moved).stdout
    moved.rename(user.home / "env")
    user.run(TOOL, "uninstall", python, check=True)
    assert snapshot(user.home) == before


@pytest.mark.packages
@pytest.mark.parametrize("name", ["theano-0.9", "python-newest"])
def test_python_3_5_and_the_newest_load_them_too(user, name):
    user.run(environment(name) / "bin/python", "-m", "venv", "--without-pip", "env", check=True)
    (packages,) = user.home.glob("env/lib/python3*/site-packages")
    python, *words, _ = user.package(NINE)
    client = put(KIT.build("libnet.so", *client_flags(NINE)), packages / "net")
    put_all(NINE, packages / "nvidia/cudnn/lib")
    install(user, python)
    assert user.run(python, *words, client).returncode == 0


@pytest.mark.parametrize("is_python", [True, False])
@pytest.mark.parametrize("backend", [EIGHT, NINE])
@pytest.mark.parametrize("binding", ["parts", "parts alone", "bare"])
def test_the_other_names_of_cudnn(user, is_python, backend, binding):
    links = [KIT.front(EIGHT), *(KIT.part(EIGHT, part) for part in PARTS[8])]
    if binding == "parts alone":
        del links[0]
    if binding == "bare":
        # Only this function, which cuDNN 9 lacks, tells what it was built for.
        (user.home / "name.c").write_text('const char* name = "cudnnSetRNNDescriptor_v6";')
        links = ['-DOPENS="libcudnn.so"', user.home / "name.c"]
    command = user.package(EIGHT, *links) if is_python else [user.program(EIGHT, *links)]
    named = put_all(backend, user.home / "named")
    assert user.run(*command).returncode != 0
    install(user, command[0], CUDNN_PATH=named)
    assert user.run(*command).returncode == 0
    assert "already installed" in install(user, command[0], CUDNN_PATH=named).stdout
    report = json.loads(user.run(TOOL, "doctor", "--json", command[0]).stdout)
    assert (report["verdict"], [each["level"] for each in report["clients"]]) == ("works", [8])


def test_parts_that_only_a_variable_found_at_the_install(user):
    command = user.package(NINE, KIT.front(NINE), KIT.part(NINE, "adv"))
    wheel = put_all(NINE, user.home / "env" / PACKAGES / "nvidia/cudnn/lib")
    module = user.home / "module"
    KIT.put_cudnn(OLD_NINE, module)
    put(KIT.companion("cublasLt", 11), module)
    install(user, command[0], LD_LIBRARY_PATH=module)
    for path in (module, ""):
        script = f"import ctypes, sys; assert ctypes.CDLL(sys.argv[1]).work() == 0; {MAPS}"
        maps = user.run(*command[:3], script, command[-1], LD_LIBRARY_PATH=path, check=True).stdout
        assert {line.split(None, 5)[5] for line in maps.splitlines() if "_graph" in line} == {
            f"{wheel}/libcudnn_graph.so.9"
        }


def test_a_companion_that_is_opened_by_its_bare_name_with_what_it_opens(user):
    opens = (
        'void* dlopen(); int cufft_fails(void) { return !dlopen("libnvrtc-builtins.so.12.4", 2); }'
    )
    wheel = user.home / "env" / PACKAGES / "nvidia/cuda_nvrtc/lib"
    flags = (KIT.front(NINE), '-DOPENS_COMPANION="libnvrtc.so"', "-Wl,-rpath,$ORIGIN")
    command = user.package(NINE, *flags)
    put_all(NINE, command[-1].parent)
    library(wheel / "libnvrtc.so.12", opens)
    library(wheel / "libnvrtc-builtins.so.12.4")
    assert user.run(*command).returncode != 0
    install(user, command[0])
    assert user.run(*command).returncode == 0


@pytest.mark.parametrize("how", ["option", "variable"])
def test_it_remembers_the_cudnn_that_it_was_told_until_that_is_gone(user, how):
    program = user.program(NINE)
    own, told = put_all(NINE, program.parent / "lib"), put_all(OLD_NINE, user.home / "told")
    words, variables = (
        (["--cudnn", "told/"], {}) if how == "option" else ([], {"CUDNNSHIM_PATH": told})
    )
    install(user, *words, program, **variables)
    assert "already installed" in install(user, program.parent).stdout

    def used(**variables):
        report = json.loads(user.run(TOOL, "doctor", "--json", program, **variables).stdout)
        folder = report["today"][0]["cudnn"].replace("~", str(user.home))
        said = user.run(program, CUDNNSHIM_LOG="info", check=True, **variables).stderr
        assert f"at {folder}/libcudnn.so.9" in said.split("runs on")[1].splitlines()[0]
        return folder

    assert (used(), used(CUDNNSHIM_PATH=own)) == (str(told), str(own))
    (told / "libcudnn_adv.so.9").unlink()
    assert used() == str(own)


def test_a_folder_with_no_cudnn_is_not_remembered(user):
    done = user.run(TOOL, "install", "--cudnn", ".", user.program(NINE))
    assert (done.returncode, "has no cuDNN that can run a program" in done.stderr) == (1, True)


@pytest.mark.parametrize("below", ["", "lib", "lib/libcudnn.so.9"])
def test_a_plain_folder_of_cudnn_that_is_opened_by_its_full_path(user, below):
    front = link_copy(real(9) / "lib", user.home / "artifact/lib") / "libcudnn.so.9"
    bare = shutil.copy(front, front.with_name("libcudnn.so"))
    before = snapshot(user.home)
    install(user, user.home / "artifact" / below)
    for file in (front, bare):
        script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).cudnnGetVersion())"
        done = user.run(BASE_PYTHON, "-c", script, file, CUDNNSHIM_TRACE=1)
        assert (done.stdout, "cudnnGetVersion() -> 92900" in done.stderr) == ("92900\n", True)
    user.run(TOOL, "uninstall", user.home / "artifact" / below, check=True)
    assert snapshot(user.home) == before


def test_two_programs_of_one_folder_named_one_by_one(user):
    first = user.program(EIGHT, folder="app/bin", own_path="$ORIGIN/../lib")
    first = first.rename(first.with_name("first"))
    second = user.program(NINE, folder="app/bin", own_path="$ORIGIN/../lib")
    for program in (first, second):
        install(user, program, CUDNN_PATH=put_all(NINE, user.home / "named"))
    assert [user.run(program).returncode for program in (first, second)] == [0, 0]
    assert json.loads((user.home / "app" / RECORD).read_text())["format"] == 3
    user.run(TOOL, "uninstall", "app", check=True)
    assert [each.name for each in (user.home / "app").iterdir()] == ["bin"]


def test_a_package_of_the_user_site_leaves_the_system_alone(user):
    packages = user.home / ".local" / PACKAGES
    client = put(KIT.build("libnet.so", *client_flags(EIGHT)), packages / "net")
    put_all(NINE, packages / "nvidia/cudnn/lib")
    # A Python that is no environment, and has no packages of its own.
    prefix = user.home / "usr"
    (prefix / PACKAGES).mkdir(parents=True)
    for each in (BASE_PYTHON.parent.parent / PACKAGES).parent.iterdir():
        if not each.name.endswith("-packages"):
            (prefix / PACKAGES).with_name(each.name).symlink_to(each)
    python = put(BASE_PYTHON, prefix / "bin")
    before = snapshot(prefix), snapshot(packages)
    install(user, python)
    script = "import ctypes, sys; exit(ctypes.CDLL(sys.argv[1]).work())"
    assert (user.run(python, "-B", "-c", script, client).returncode, snapshot(prefix)) == (
        0,
        before[0],
    )
    user.run(TOOL, "uninstall", python, check=True)
    assert snapshot(packages) == before[1]


def test_a_program_in_everyones_folder_gets_nothing_beside_it(user):
    program = user.program(NINE, own_path="$ORIGIN")
    program.parent.chmod(0o1777)
    done = user.run(TOOL, "install", program)
    assert (done.returncode, "`cudnnshim run -- COMMAND`" in done.stderr) == (1, True)
