"""cuSOLVER calls functions that came with its own release to cuBLAS, and gains some itself."""

import shutil

import pytest
from harness import PACKAGES, library, venv
from mirror import only_from, write_wheel

CUSOLVERS = {4: "11.6.1.9", 9: "11.7.5.82"}  # By the minor of CUDA 12.
LINKED = ("-Wl,--no-as-needed", "-Wl,-z,now")


def cublas(folder, minor):
    functions = (f"int cublasOf{each}() {{ return 0; }}" for each in range(minor + 1))
    return library(folder / "libcublas.so.12", "".join(functions))


def cusolver(folder, minor):
    calls = f"() {{ return cublasOf{minor}(); }}"
    source = "".join(f"int cusolverOf{each}{calls}" for each in range(minor + 1))
    links = cublas(folder / "for linking", minor)
    return library(folder / "libcusolver.so.11", f"int cublasOf{minor}();{source}", *LINKED, links)


def environment(user, minor):
    """It has cuBLAS's wheel and lacks cuSOLVER's. Returns the command that needs both."""
    python = venv(user.home / f"env{minor}")
    packages = user.home / f"env{minor}" / PACKAGES
    (packages / f"nvidia_cublas_cu12-12.{minor}.0.dist-info").mkdir()
    links = (cublas(packages / "nvidia/cublas/lib", minor), cusolver(user.home / "build", minor))
    source = f"int cusolverOf{minor}(); int work() {{ return cusolverOf{minor}(); }}"
    path = "-Wl,-rpath,$ORIGIN/../nvidia/cublas/lib"
    file = library(packages / "net/libnet.so", source, *LINKED, *links, path)
    shutil.rmtree(user.home / "build")
    return python, "-B", "-c", "import ctypes, sys; exit(ctypes.CDLL(sys.argv[1]).work())", file


@pytest.fixture
def user(user, tmp_path_factory):
    wheels = tmp_path_factory.mktemp("wheels")
    for minor, version in CUSOLVERS.items():
        file = cusolver(wheels / version, minor)
        write_wheel(wheels, "nvidia-cusolver-cu12", version, "cusolver/lib", [file])
    user.variables |= only_from(wheels)
    return user


@pytest.mark.parametrize("minors", [(4, 9), (9, 4)])
def test_each_environment_gets_the_release_that_it_can_load(user, minors):
    commands = [environment(user, minor) for minor in minors]
    for command in commands:
        assert user.run(*command).returncode == 1
        user.fix(command[0], check=True)
    assert [user.run(*each).stderr for each in commands] == ["", ""]
    first, second = (CUSOLVERS[minor] for minor in minors)
    assert user.stored() == {
        "nvidia-cusolver-cu12": first,
        f"nvidia-cusolver-cu12-{second}": second,
    }
    assert all("The plan" not in user.fix(each[0], check=True).stdout for each in commands)


def test_one_on_the_machine_that_needs_a_later_cublas_is_passed_over(user):
    command = environment(user, 4)
    cusolver(user.home / "toolkit/lib64", 9)
    user.fix(command[0], check=True, CUDA_PATH=user.home / "toolkit")
    assert user.run(*command).stderr == ""


def test_one_on_the_machine_that_fits_is_used(user):
    command = environment(user, 4)
    cusolver(user.home / "toolkit/lib64", 4)
    user.fix(command[0], check=True, CUDA_PATH=user.home / "toolkit")
    assert (user.run(*command).stderr, user.stored()) == ("", {})


def test_the_printed_command_names_the_release(user):
    (problem,) = user.problems(environment(user, 4)[0])
    assert '"nvidia-cusolver-cu12==11.6.1.9"' in problem["fix"]


@pytest.mark.parametrize("other", ["libcusolverMp.so.0", "libcusolverMp-1a2b3c.so.0"])
def test_a_function_of_a_library_with_a_longer_name_is_not_missed(user, other):
    python, *_, file = command = environment(user, 4)
    fitting = cusolver(user.home / "toolkit/lib64", 4)
    links = fitting, library(file.with_name(other), "int cusolverMpRun() { return 0; }")
    source = "int cusolverMpRun(); int work() { return cusolverMpRun(); }"
    library(file, source, *LINKED, *links, "-Wl,-rpath,$ORIGIN")
    user.fix(python, check=True, CUDA_PATH=user.home / "toolkit")
    assert (user.run(*command).stderr, user.stored()) == ("", {})
