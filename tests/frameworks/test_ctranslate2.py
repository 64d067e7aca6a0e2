"""CTranslate2 4.4.0, which bundles the front of cuDNN 8, in a venv that has only cuDNN 9."""

import signal

import pytest
from harness import PACKAGES, ROOT, answers, backend_folders, link_copy, real, run
from shipped import venv_with

pytestmark = pytest.mark.frameworks
PROGRAM = ROOT / "tests/frameworks/programs/ctranslate2_calls.py"


@pytest.fixture(scope="module")
def python(tmp_path_factory, wheel):
    root = tmp_path_factory.mktemp("ctranslate2")
    link_copy(real(9) / "lib", root / PACKAGES / "nvidia/cudnn/lib")
    return venv_with(root, wheel, "--no-deps", "-r", ROOT / ".ci/locks/ctranslate2.txt")


@pytest.fixture
def installed(python):
    run(python.with_name("cudnnshim"), "install", python.parents[1])
    yield python
    run(python.with_name("cudnnshim"), "uninstall", python.parents[1])


def expect_on_9(done):
    assert answers(done) == {"tensor": "0", "error": "0.0"}
    assert (backend_folders(done), done.stderr) == ({real(9) / "lib"}, "")


def test_alone_it_aborts_and_the_doctor_names_the_fix(python):
    done = run(python, PROGRAM, check=False)
    assert done.returncode == -signal.SIGABRT
    assert "Could not load library libcudnn_ops_infer.so.8" in done.stdout + done.stderr
    doctor = run("cudnnshim", "doctor", python, check=False, PATH=python.parent)
    assert (doctor.returncode, " cudnnshim install" in doctor.stdout) == (1, True)


def test_after_one_install_it_works_with_no_variable(installed):
    expect_on_9(run(installed, PROGRAM))


def test_run_and_activate_work_too(python):
    expect_on_9(run(python.with_name("cudnnshim"), "run", "--", python, PROGRAM))
    start = f"import cudnnshim, runpy; cudnnshim.activate(); runpy.run_path('{PROGRAM}')"
    expect_on_9(run(python, "-c", start))


def test_the_encoder_agrees_with_the_cpu(gpu, installed):
    run(installed, "-m", "pip", "install", "nvidia-cublas-cu12==12.*")
    run(installed.with_name("cudnnshim"), "install", installed.parents[1])
    assert float(answers(run(installed, PROGRAM, gpu))["error"]) < 1e-2
