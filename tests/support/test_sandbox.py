"""The tests see only the drivers and libraries that they set up, whatever the machine has."""

import sys
import sysconfig
from pathlib import Path

import pytest
from harness import NVML, ROOT, library, real, run

SYSTEM = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"))
ON_A_CONTRIBUTORS_MACHINE = """
import os, sys
from pathlib import Path
import sandbox
system, *planted = map(Path, sys.argv[1].split(":"))
sandbox.enter_namespace()
sandbox.replace(system, [*system.iterdir(), *planted])
os.execv(sys.argv[2], sys.argv[2:])
"""
# Each fails if one of the three is seen.
SENSITIVE = [
    "tests/loader/cli/test_doctor.py::test_a_healthy_report_fits_a_screen_and_hides_the_home_folder",
    "tests/loader/test_untrusted_places.py::test_the_working_folder_is_not_searched",
    "tests/loader/test_choice.py::test_cudnn_create_names_the_cublas_to_install",
]


@pytest.mark.releases
def test_a_driver_a_cudnn_8_and_a_cublas_12_in_the_systems_folders_change_nothing(tmp_path):
    planted = [(NVML / "libnvidia-ml.so.1").resolve(), *(real(8) / "lib").glob("libcudnn*")]
    planted += [library(tmp_path / f"lib{name}.so.12") for name in ("cublas", "cublasLt")]
    machine = (
        sys.executable,
        "-c",
        ON_A_CONTRIBUTORS_MACHINE,
        ":".join(map(str, [SYSTEM, *planted])),
    )
    tests = (sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path}/inner", *SENSITIVE)
    options = {"cwd": ROOT, "PYTHONPATH": ROOT / "tests/support", "FAKE_GPUS": 86, "check": False}
    assert "3 failed" in run(*machine, *tests, **options).stdout
    assert "3 passed" in run(*machine, ROOT / "tests/support/sandbox.py", *tests, **options).stdout
