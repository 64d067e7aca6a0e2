"""Environments that uv, Poetry, pixi and conda look after."""

import json
import shlex

import pytest
from fixing import EIGHT, KEPLERS, KIT, NINE, put_all
from harness import PACKAGES, TOOL, library
from install_tools import snapshot
from mirror import wheels

PLACES = {"uv": "project/.venv", "pixi": "project/.pixi/envs/default", "poetry": "cache/p-1a2b"}


def project(user, tool, release=NINE):
    (user.home / "project/src").mkdir(parents=True)
    (user.home / f"project/{tool}.lock").touch()
    if tool == "poetry":
        poetry = user.home / "poetry"
        poetry.write_text(f"#!/bin/sh\necho A warning >&2; echo '{user.home / PLACES[tool]}'\n")
        poetry.chmod(0o755)
        user.variables["PATH"] = f"{user.variables['PATH']}:{user.home}"
    user.variables["cwd"] = user.home / "project/src"
    return user.package(release, folder=PLACES[tool])


@pytest.mark.parametrize("tool", PLACES)
def test_with_no_target_it_takes_the_project_around_the_working_folder(user, tool):
    command = project(user, tool)
    before = snapshot(user.home / PLACES[tool])
    assert f" fix ~/{PLACES[tool]}\n" in user.run(TOOL, "doctor").stdout
    assert (user.fix().returncode, user.run(*command).returncode) == (0, 0)
    user.run(TOOL, "uninstall", *[".."] * (tool == "poetry"), check=True)
    assert snapshot(user.home / PLACES[tool]) == before


def test_an_activated_environment_comes_first_unless_it_is_condas_base(user):
    project(user, "uv")
    other = user.package(NINE)[0].parents[1]
    (other / "conda-meta").mkdir()
    for name, taken in (("mine", "env"), ("base", PLACES["uv"])):
        done = user.run(TOOL, "doctor", "--json", CONDA_PREFIX=other, CONDA_DEFAULT_ENV=name)
        assert json.loads(done.stdout)["target"] == f"~/{taken}"


@pytest.mark.parametrize(
    ("tool", "start"),
    [
        ("uv", "uv add --project ~/project "),
        ("poetry", "poetry -C ~/project add "),
        ("pixi", "pixi add --manifest-path ~/project --pypi "),
    ],
)
def test_a_printed_command_is_the_projects_tools_own(user, tool, start):
    project(user, tool)
    fixes = [each["fix"] for each in user.problems()]
    assert [each.startswith(start) for each in fixes] == [True, True], fixes


def test_in_a_conda_environment_it_is_condas(user):
    python = user.package(NINE)[0]
    (python.parents[1] / "conda-meta").mkdir()
    fixes = [shlex.split(each["fix"].split(" && ")[0]) for each in user.problems(python)]
    start = ["conda", "install", "-p", "~/env", "-c", "conda-forge"]
    assert fixes == [[*start, name, "cuda-version=12"] for name in ("cudnn>=9.16", "cuda-cudart")]


def test_what_conda_puts_on_the_search_path_needs_no_second_step(user):
    python = user.package(NINE, KIT.front(NINE), "-Wl,-rpath,$ORIGIN/../../..")[0]
    (python.parents[1] / "conda-meta").mkdir()
    assert ["&&" in each["fix"] for each in user.problems(python)] == [False, False]


def test_what_uv_was_told_to_add_outlives_uv_sync(user):
    command = project(user, "uv")
    (user.home / "project/uv.lock").unlink()
    pyproject = '[project]\nname = "p"\nversion = "0"\nrequires-python = ">=3.8"\n'
    (user.home / "project/pyproject.toml").write_text(pyproject)
    user.variables |= {"UV_NO_INDEX": 1, "UV_FIND_LINKS": wheels()}
    user.run("uv", "lock", check=True)
    for each in user.problems():
        user.run("sh", "-c", each["fix"], check=True)
    user.run("uv", "sync", check=True)
    assert user.run(*command).returncode == 0


def test_two_wheels_of_cudnn_are_never_put_into_one_environment(user):
    python = user.package(KEPLERS, name="old")[0]
    user.package(EIGHT, name="new")
    problems = user.problems("--gpu", "8.6", "--driver", "12.4", python)
    steps = {step for each in problems for step in each["fix"].split(" && ") if "cudnn-cu" in step}
    assert sorted("--target" in step for step in steps) == [False, True], steps
    assert all(step.count('"nvidia-cudnn') == 1 for step in steps), steps


def test_onnxruntime_for_the_cpu_over_the_one_for_the_gpu(user):
    python, *_, client = user.package(NINE, name="onnxruntime/capi")
    client.rename(client.with_name("libonnxruntime_providers_cuda.so"))
    record = user.home / "env" / PACKAGES / "onnxruntime_gpu-1.23.2.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.23.2\n")
    facts = client.with_name("build_and_package_info.py")
    facts.write_text("package_name = 'onnxruntime-gpu'\n__version__ = '1.23.2'\n")
    user.fix(python, check=True)
    facts.write_text("package_name = 'onnxruntime'\n__version__ = '1.32.0'\n")
    (problem,) = user.problems(python)
    assert "was installed over onnxruntime-gpu 1.23.2" in problem["cause"]
    assert problem["fix"].endswith('--no-deps "onnxruntime-gpu==1.23.2"')


def test_the_long_report_has_what_a_bug_report_needs_and_no_secret(user):
    packages = user.home / "env" / PACKAGES
    python = user.package(NINE, KIT.front(NINE), "-Wl,-rpath,$ORIGIN/../nvidia/cudnn/lib")[0]
    put_all(NINE, packages / "nvidia/cudnn/lib")
    library(packages / "other/libx.so", "")
    record = packages / "nvidia_cudnn_cu12-9.6.0.1.dist-info"
    record.mkdir()
    (record / "RECORD").write_text("nvidia/cudnn/lib/libcudnn.so.9,,\n")
    user.has_gpu("86", 12040)
    variables = {"CUDA_MODULE_LOADING": "LAZY", "CUDNNSHIM_ARCHIVES": "http://me:secret@mirror"}
    report = user.run(TOOL, "doctor", "-v", "--no-gpu-test", python, **variables).stdout
    wanted = ("System: ", "glibc 2.", "Python 3.", "Driver: ", "CUDA_MODULE_LOADING=LAZY")
    wanted += (f"From nvidia_cudnn_cu12-9.6.0.1, in ~/env/{PACKAGES}/nvidia/cudnn/lib: libcudnn.",)
    assert ([each for each in wanted if each not in report], "secret" in report) == ([], False)
