"""Releases that compute wrongly: the shim's choice, the doctor's word, the advice and `fix`."""

import json
import re

import pytest
from fixing import EIGHT, NINE, User, put_all
from harness import NVML, ROOT, TOOL, joined, library, shim, tool
from install_tools import snapshot
from mirror import only_from, wheels
from stand_ins import Release

HALF, TF32, DEPTHWISE = "issues/163539", "pull/167024", "pull/163171"
RACE, XLA, PASCAL = "issues/188288", "openxla", "issues/217"
FAULTY, SOUND = Release(9, 10, 12, 50), Release(9, 16, 12, 75)


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    user.has_gpu("86", 12090)
    return user


def used(user, program, **variables):
    done = user.run(program, CUDNNSHIM_LOG="info", **variables)
    level, release = re.search(r"for cuDNN (\d) runs on cuDNN (\d+\.\d+)", done.stderr).groups()
    # The stand-ins have no descriptors, in which the shim could look for a sound route.
    assert done.returncode == 0 or (level, release) == ("8", "9.10"), done.stderr
    return release


def verdict(user, program):
    """The first words, and the command that is offered for the fault."""
    said = user.run(TOOL, "doctor", "--no-gpu-test", program).stdout
    cure = re.search(r"has a known bug.*\n  fix: (.*)", said)
    return said.split(".")[0], cure and cure[1]


@pytest.mark.parametrize(
    ("gpus", "cuda", "releases"),
    [
        ("90", 13000, "cu13>=9.16"),
        ("120", 13000, "cu13>=9.16"),
        ("86", 13000, "cu13>=9.16,!=9.23.*"),
        ("75", 12040, "cu12>=9.15"),
        ("70", 12040, "cu12>=9.2,<9.8"),
        ("61", 12040, "cu12>=8.9.3,<9.8"),
        ("86", 11080, "cu11<9.8"),
        ("37", 11040, "cu11<8.8"),
    ],
)
def test_the_advice_admits_no_release_with_a_fault(gpus, cuda, releases):
    report = tool("doctor", "--json", "--no-gpu-test", path=[NVML], FAKE_GPUS=gpus, FAKE_CUDA=cuda)
    fits = json.loads(report.stdout)["machine"]["fits"]
    assert fits["pip"] == f'"nvidia-cudnn-{releases}"'
    assert fits["conda"].split()[0] == f'"cudnn{releases[4:]}"'


@pytest.mark.parametrize(
    ("release", "gpus", "faults"),
    [
        ("8.9.1", "61", [PASCAL]),
        ("8.9.7", "61", []),
        ("9.1.0", "75", [XLA]),
        ("9.1.0", "86", []),
        ("9.7.1", "90", []),
        ("9.8.0", "90", [HALF]),
        ("9.10.2", "61", [HALF]),
        ("9.10.2", "61,90", [HALF, TF32]),
        ("9.14.0", "90", [HALF, TF32, DEPTHWISE]),
        ("9.15.1", "90", [TF32]),
        ("9.16.0", "90", []),
        ("9.23.1", "86", [RACE]),
        ("9.23.1", "89", []),
        ("9.29.0", "86,120", []),
    ],
)
def test_the_doctor_names_each_fault_that_another_release_cures(tmp_path, release, gpus, faults):
    name = {"8": "libcudnn_ops_infer.so", "9": "libcudnn_graph.so"}[release[0]]
    base = library(tmp_path / f"{name}.{release[0]}", "int cudnnGetVersion(void) { return 0; }")
    base.symlink_to(base.rename(tmp_path / f"{name}.{release}"))
    report = tool("doctor", "--json", tmp_path, path=[NVML], FAKE_GPUS=gpus, FAKE_CUDA=12080)
    said = str([each for each in json.loads(report.stdout)["findings"] if "bug" in each["cause"]])
    assert [each for each in (PASCAL, XLA, HALF, TF32, DEPTHWISE, RACE) if each in said] == faults
    assert ("known bug" in said) == bool(faults)


def test_the_manual_has_every_source():
    sources = re.findall(r'https://[^"]+', (ROOT / "loader/choose/known_faults.cpp").read_text())
    manual = (ROOT / "docs/faults.md").read_text()
    assert (len(sources), [each for each in sources if each not in manual]) == (9, [])


def test_the_shim_takes_a_sound_release_unless_the_other_is_the_programs_own_or_named(user):
    faulty, sound = put_all(FAULTY, user.home / "faulty"), put_all(SOUND, user.home / "sound")

    def behind(release, *folders, **variables):
        path = joined(shim(release.major).parent, user.variables["LD_LIBRARY_PATH"], *folders)
        return used(user, user.program(release), LD_LIBRARY_PATH=path, **variables)

    assert behind(EIGHT, faulty, sound) == "9.16"
    assert behind(EIGHT, faulty) == "9.10"
    assert behind(NINE, faulty, sound) == "9.10"
    assert behind(EIGHT, faulty, CUDNNSHIM_PATH=joined(faulty, sound)) == "9.10"
    assert behind(EIGHT, faulty, sound, FAKE_GPUS=61) == "9.10"


@pytest.mark.releases
def test_a_working_cudnn_7_is_not_left_for_a_faulty_release(client, cublas):
    def chosen(release):
        folders = [NVML, cublas, *(ROOT / f"build/cudnn/{each}/lib" for each in (release, 7))]
        done = client(7, folders, CUDNNSHIM_LOG="info", FAKE_GPUS=89, FAKE_CUDA=12090)
        return re.search(r"runs on cuDNN (\d+\.\d+)", done.stderr)[1]

    assert (chosen("9.10"), chosen("9")) == ("7.6", "9.29")


def test_fix_fetches_a_sound_release_though_a_faulty_one_is_there(user):
    program = user.program(EIGHT)
    user.variables["CUDNN_PATH"] = put_all(FAULTY, user.home / "faulty")
    user.fix(program, check=True)
    assert (used(user, program), verdict(user, program)) == ("8.9", ("Healthy", None))


def test_an_install_that_chose_a_faulty_release_is_not_healthy_until_it_is_fixed(user):
    program = user.program(EIGHT)
    user.run(TOOL, "install", program, CUDNN_PATH=put_all(FAULTY, user.home / "f"), check=True)
    assert (used(user, program), verdict(user, program)[0]) == ("9.10", "Not healthy")
    user.fix(program, check=True)
    assert (used(user, program), verdict(user, program)) == ("8.9", ("Healthy", None))


@pytest.mark.parametrize("how", ["own", "own behind the shim", "named"])
@pytest.mark.parametrize("installers", [("uv", "python3"), ()])
def test_a_program_keeps_its_own_or_a_named_one_and_is_offered_the_cure(user, how, installers):
    program = user.program(NINE)
    faulty = put_all(FAULTY, user.home / "named" if how == "named" else program.parent / "lib")
    if how != "own":
        words = ["--cudnn", faulty] * (how == "named")
        user.run(TOOL, "install", *words, program, CUDNN_PATH=faulty, check=True)
    before = snapshot(user.home)
    user.fix(program, check=True)
    assert snapshot(user.home) == before
    user.has(*installers)
    word, cure = verdict(user, program)
    user.has("uv", "python3")
    assert (word, "--replace-faulty" in cure) == ("Healthy", not installers)
    user.run("/bin/sh", "-c", cure + " --yes --no-gpu-test" * (not installers), check=True)
    assert (used(user, program), verdict(user, program)) == ("9.16", ("Healthy", None))


@pytest.mark.parametrize("where", ["machine", "mirror"])
def test_where_no_sound_release_can_be_had_the_program_runs_and_fix_says_so(user, where):
    user.has_gpu("61", 12090)
    user.variables |= only_from(wheels(cudnns=(FAULTY, SOUND) if where == "mirror" else ()))
    if where == "machine":
        user.variables["CUDNN_PATH"] = put_all(FAULTY, user.home / "faulty")
    program = user.program(NINE)
    done = user.fix(program)
    assert (done.returncode, "can give wrong results" in done.stdout) == (1, True)
    assert used(user, program) == "9.10"
    user.fix(program, check=True, **only_from(wheels()))
    assert used(user, program) == "9.6"
