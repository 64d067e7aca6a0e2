"""CuPy 12.3, which needs libcudnn.so.8 and binds every name when it is imported."""

import pytest
from harness import ROOT, answers, real, run
from mock_gpu import DRIVER

PROGRAM = ROOT / "tests/frameworks/programs/cupy_calls.py"


@pytest.fixture(scope="module")
def python(with_shim):
    return with_shim("cupy")


@pytest.fixture
def driver(tmp_path):
    (tmp_path / "libcuda.so.1").symlink_to(DRIVER / "libcuda.so.1")
    return tmp_path


def shimmed(python, *words, **options):
    command = (python.with_name("cudnnshim"), "run", "--cudnn", real(9), "--")
    return run(*command, python, PROGRAM, *words, **options)


def test_alone_it_cannot_use_9_even_under_the_name_of_8(python, driver):
    done = run(python, PROGRAM, LD_LIBRARY_PATH=f"{driver}:{real(9)}/lib", check=False)
    assert "ImportError: libcudnn.so.8: cannot open" in done.stderr
    (driver / "libcudnn.so.8").symlink_to(real(9) / "lib/libcudnn.so.9")
    done = run(python, PROGRAM, LD_LIBRARY_PATH=f"{driver}:{real(9)}/lib", check=False)
    assert "version `libcudnn.so.8' not found" in done.stderr


def test_on_9_it_gets_the_answers_of_real_8(python, driver):
    expected = answers(run(python, PROGRAM, LD_LIBRARY_PATH=f"{driver}:{real(8)}/lib"))
    assert expected["empty"] == "3 CUDNN_STATUS_BAD_PARAM"
    assert expected["weights"] == str(2 * 4 * 8 * (5 + 8 + 2) * 4)
    done = shimmed(python, LD_LIBRARY_PATH=driver)
    assert (answers(done), done.stderr) == (expected, "")


def test_the_convolution_is_right(gpu, python):
    assert float(answers(shimmed(python, gpu))["error"]) < 1e-9
