"""Whether the doctor knows that a program's own kernels, and its cuBLAS's, suit the GPU."""

import json

import pytest
from fixing import KIT, NINE, put_all
from harness import TOOL, library
from stand_ins import put

MACHINE_CODE, PTX = 2, 1


def with_kernels(file, kind, gpu, cuda=12, containers=1):
    """One entry with no code, in each container of a fat binary."""
    entry = f"{kind}, 64, 0, 0, 0, 0, {cuda - 4} << 16 | 4, {gpu}, 0, 0, 0, 0, 0, 0, 0, 0,"
    code = f"0xBA55ED50, 16 << 16, 64, 0, {entry}" * containers
    source = f'__attribute__((used, section(".nv_fatbin"))) static const unsigned k[] = {{{code}}};'
    return library(file, source, f"-Wl,-soname,{file.name}")


def judged(user, gpu, driver, *libraries):
    program = user.program(NINE, KIT.front(NINE), *libraries)
    put_all(NINE, program.parent / "lib")
    for each in libraries:
        put(each, program.parent / "lib")
    done = user.run(TOOL, "doctor", "--json", "--gpu", gpu, "--driver", driver, program)
    report = json.loads(done.stdout)
    kernels = {
        each["file"].split("/")[-1]: (each["of"], each["verdict"]) for each in report["kernels"]
    }
    return report["verdict"], kernels, str(report["findings"])


@pytest.mark.parametrize(
    ("kind", "built", "driver", "verdict", "kernels", "words"),
    [
        (MACHINE_CODE, 80, "12.4", "works", "runs", ""),
        (MACHINE_CODE, 75, "12.4", "fails", "cannot_run", "It was built for 7.5"),
        (PTX, 75, "12.4", "works", "compiled", "CUDA_CACHE_MAXSIZE=4294967296"),
        (PTX, 75, "12.2", "fails", "cannot_run", "too old to compile its PTX"),
        (PTX, 90, "12.4", "fails", "cannot_run", "no kernel image"),
    ],
)
def test_its_own_kernels(user, tmp_path, kind, built, driver, verdict, kernels, words):
    found = judged(user, "8.6", driver, with_kernels(tmp_path / "libown.so", kind, built))
    assert found[:2] == (
        verdict,
        {"libown.so": ("program", kernels), "libcudnn.so.9": ("cudnn", "runs")},
    )
    assert words in found[2]


def test_a_cublas_that_stands_in_the_way(user, tmp_path):
    cublas = with_kernels(tmp_path / "libcublas.so.11", MACHINE_CODE, 90)
    verdict, kernels, findings = judged(user, "12.0", "13.0", cublas)
    assert (verdict, kernels["libcublas.so.11"]) == ("fails", ("library", "cannot_run"))
    assert kernels["libcudnn.so.9"] == ("cudnn", "compiled")
    assert "libcublas.so.11, which ~/app/prog uses, has no kernels" in findings


def test_a_cufft_that_keeps_its_kernels_elsewhere_is_not_judged(user, tmp_path):
    cufft = with_kernels(tmp_path / "libcufft.so.11", MACHINE_CODE, 52)
    assert judged(user, "8.6", "12.4", cufft)[:2] == ("works", {"libcudnn.so.9": ("cudnn", "runs")})


def test_a_small_library_may_be_an_extra_for_other_gpus(user, tmp_path):
    main = with_kernels(tmp_path / "libmain.so", MACHINE_CODE, 80, containers=9)
    extra = with_kernels(tmp_path / "libextra.so", MACHINE_CODE, 90)
    assert judged(user, "8.6", "12.4", extra, main)[0] == "unknown"
