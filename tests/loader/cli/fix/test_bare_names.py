"""Real cuDNN, opened by full paths that have no major, as in Julia's artifacts."""

from pathlib import Path

import pytest
from harness import TOOL, real, run
from mock_gpu import mock_gpu
from stand_ins import PARTS, put


@pytest.fixture
def artifact(user):
    folder = user.home / "artifact/lib"
    for file in (real(9) / "lib").glob("libcudnn*.so.9"):
        whole = put(file, folder).rename(folder / f"{file.name}.29.0")
        (folder / file.name).symlink_to(whole.name)
        (folder / file.stem).symlink_to(file.name)
    user.variables |= mock_gpu(86, 12090) | {"CUDA_PATH": real("cuda-12") / "cublas"}
    return folder


@pytest.fixture(params=[PARTS[9], ()], ids=["with the parts", "only the front"])
def command(request, user, artifact):
    program = user.home / "runtime/host"
    program.parent.mkdir()
    run("cc", Path(__file__).with_name("programs") / "opens_by_paths.c", "-o", program)
    files = [artifact / f"libcudnn_{part}.so" for part in request.param]
    return program, *files, artifact / "libcudnn.so"


def test_fix_gives_it_cublas_and_keeps_its_cudnn(user, artifact, command):
    assert "cublasLt" in user.run(*command).stderr
    names = sorted(artifact.iterdir())
    said = user.fix("--", *command, check=True).stdout
    assert ("Healthy" in said, user.stored()) == (True, {})
    assert user.run(*command, CUDA_PATH="").returncode == 0
    user.run(TOOL, "uninstall", artifact, check=True)
    assert sorted(artifact.iterdir()) == names


def test_run_gives_it_cublas(user, command):
    assert user.run(TOOL, "run", "--", *command).returncode == 0
