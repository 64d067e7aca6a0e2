"""Which of several installs is chosen. The cuDNN files are real, and the driver is a fake NVML."""

import pytest
from harness import (
    NVML,
    answers,
    backend_folders,
    calls,
    joined,
    library,
    link_copy,
    real,
    shim,
)

pytestmark = pytest.mark.releases
OLD, NEW, EIGHT = (real(name) / "lib" for name in ("9.2", "9.20", 8))


def on_gpu(gpus, cuda, *words, path=(), **options):
    return calls(*words, path=[*path, NVML], FAKE_GPUS=gpus, FAKE_CUDA=cuda, **options)


def chosen(gpus, cuda, level, *path, **options):
    done = on_gpu(gpus, cuda, shim(level), "cudnnGetVersion", path=path, **options)
    assert done.stderr == ""
    (folder,) = backend_folders(done)
    return folder


@pytest.mark.parametrize(
    ("gpus", "cuda", "expected"),
    [
        ("61", 13000, OLD),
        ("86", 13000, NEW),
        ("86", 12040, OLD),  # The driver is too old for the newer one.
        ("61,86", 13000, OLD),
    ],
)
def test_the_first_on_the_path_is_kept_only_if_it_fits(cublas, gpus, cuda, expected):
    assert chosen(gpus, cuda, 9, NEW, OLD, cublas) == expected


def test_machine_code_for_the_gpu_wins_over_the_levels_own_major(cublas):
    path = (real(7) / "lib", NEW, cublas)
    assert chosen("75", 13000, 7, *path) == real(7) / "lib"
    assert chosen("89", 13000, 7, *path) == NEW


def test_a_complete_install_wins_over_an_earlier_incomplete_one(tmp_path):
    incomplete = link_copy(NEW, tmp_path / "lib", without=["heuristic"])
    assert backend_folders(calls(shim(9), "finalize", path=[incomplete, OLD])) == {OLD}
    done = calls(shim(9), "finalize", CUDNNSHIM_PATH=joined(incomplete, OLD), CUDNNSHIM_LOG="debug")
    assert backend_folders(done) == {OLD}
    assert "the chosen one is complete; libcudnn_heuristic.so.9: it is missing" in done.stderr


def test_an_install_that_links_the_driver_is_complete_without_one(tmp_path):
    """As 9.28 does, whose PyTorch refuses an older cuDNN."""
    install = link_copy(NEW, tmp_path / "lib", without=["runtime_compiled"])
    driver = library(tmp_path / "driver/libcuda.so.1")
    library(install / "libcudnn_engines_runtime_compiled.so.9", "", "-Wl,--no-as-needed", driver)
    assert backend_folders(calls(shim(9), "cudnnGetVersion", path=[install, OLD])) == {NEW}


def test_the_clients_cuda_major_decides_between_equals(tmp_path):
    for name, expected in (("libcudart-1a2b3c4d.so.11.0", OLD), ("libcudart.so.13", NEW)):
        runtime = library(tmp_path / name)
        for path in ([OLD, NEW], [NEW, OLD]):
            done = calls(runtime, shim(7), "cudnnGetVersion", path=path)
            assert backend_folders(done) == {expected}


def test_an_install_whose_cublas_is_there_wins(tmp_path):
    only_13 = library(tmp_path / "libcublasLt.so.13").parent
    assert chosen("86", 13000, 8, real(9) / "lib", NEW, only_13) == NEW


def test_cudnn_create_names_the_cublas_to_install(tmp_path):
    only_13 = library(tmp_path / "libcublasLt.so.13").parent
    done = calls(shim(9), "cudnnCreate", "cudnnCreate", "probe", path=[real(9) / "lib", only_13])
    (message,) = done.stderr.splitlines()
    assert "needs libcublasLt.so.12, which was not found" in message
    assert "pip install nvidia-cublas-cu12" in message
    assert answers(done)["probe"] == "0"


@pytest.mark.parametrize(("level", "status"), [(8, "6"), (9, "3007")])
def test_a_kepler_card_gets_arch_mismatch_and_the_last_release_that_fits(level, status):
    words = (shim(level), "cudnnCreateTensorDescriptor", "cudnnCreate")
    done = on_gpu("37", 11040, *words, CUDNNSHIM_PATH=OLD)
    assert answers(done) == {"cudnnCreateTensorDescriptor": "0", "cudnnCreate": status}
    (message,) = done.stderr.splitlines()
    assert "requires compute capability 5.0 or later, but this GPU has 3.7" in message
    assert "cuDNN 8.7 for CUDA 11 is the newest that works here" in message


def test_cudnn_create_explains_a_driver_that_is_too_old():
    done = on_gpu("86", 12040, shim(9), "cudnnCreate", CUDNNSHIM_PATH=NEW)
    assert "supports CUDA up to 12.4. cuDNN 9 for CUDA 12 is recommended" in done.stderr


def test_choosing_leaves_cuda_alone_and_asks_nvml_only_when_there_is_a_choice():
    for installs, is_asked in ((NEW, False), (joined(NEW, OLD), True)):
        words = (shim(9), "cudnnCreateTensorDescriptor")
        done = on_gpu("86", 13000, *words, CUDNNSHIM_PATH=installs, LD_DEBUG="files")
        assert ("libnvidia-ml" in done.stderr) == is_asked
        assert "libcuda.so" not in done.stderr


@pytest.mark.parametrize(
    ("first", "second"), [(shim(9), shim(8)), (shim(8), shim(9)), (NEW / "libcudnn.so.9", shim(8))]
)
def test_a_level_8_and_a_cudnn_9_client_share_one_backend(first, second):
    """By itself, the second would take the other one."""
    words = (first, "finalize", "CUDNNSHIM_PATH=", f"CUDNN_PATH={OLD}", second, "probe", "finalize")
    done = calls(*words, CUDNNSHIM_PATH=NEW)
    assert (answers(done)["release"], answers(done)["finalize"]) == (
        "9.20.0",
        "3" if second == shim(8) else "2000",
    )
    assert (backend_folders(done), done.stderr) == ({NEW}, "")


def test_two_levels_share_a_backend_only_when_it_suits_both():
    def release(first, second):
        done = calls(shim(first), "cudnnGetVersion", shim(second), "probe", path=[NEW, EIGHT])
        assert done.stderr == ""
        return answers(done)["release"]

    assert (release(9, 7), release(8, 7)) == ("9.20.0", "8.9.7")
    assert (release(9, 8), release(8, 9)) == ("8.9.7", "9.20.0")


def test_loaded_parts_are_adopted_and_a_loaded_front_is_followed():
    for loaded in ("libcudnn_graph.so.9", "libcudnn.so.9"):
        done = calls(OLD / loaded, shim(8), "finalize", path=[NEW])
        assert backend_folders(done) == {OLD}
        assert done.stderr == ""


def test_cudnnshim_path_beats_a_loaded_front_but_not_loaded_parts():
    front = OLD / "libcudnn.so.9"
    done = calls(front, shim(8), "probe", CUDNNSHIM_PATH=NEW)
    assert (answers(done)["release"], done.stderr) == ("9.20.0", "")
    done = calls(front, "cudnnGetVersion", shim(8), "finalize", CUDNNSHIM_PATH=NEW)
    assert backend_folders(done) == {OLD}
    assert "is loaded already and is used" in done.stderr


@pytest.mark.parametrize(
    ("name", "release", "cuda"),
    [(7, "7.6.5", "10"), (8, "8.9.7", "12"), ("9.2", "9.2.1", "11"), ("9-jit", "9.19.0", "13")],
)
def test_the_probe_names_a_usable_backend(cublas, name, release, cuda):
    done = on_gpu("75", 13000, shim(7), "probe", path=[cublas], CUDNNSHIM_PATH=real(name))
    assert answers(done) == {
        "probe": "1",
        "release": release,
        "cuda": cuda,
        "path": f"{real(name)}/lib/libcudnn.so.{release[0]}",
        "problem": "",
    }


def test_the_probe_says_why_there_is_none_and_prints_nothing(tmp_path):
    incomplete = link_copy(OLD, tmp_path / "incomplete", without=["_cnn"])
    for install, cause in (
        (tmp_path, "found no usable cuDNN"),
        (incomplete, "libcudnn_cnn.so.9: it is missing"),
        (NEW, "cuDNN 9.10 for CUDA 12 is the newest that works here"),
    ):
        done = on_gpu("61", 12080, shim(9), "probe", CUDNNSHIM_PATH=install)
        assert (answers(done)["probe"], done.stderr) == ("0", "")
        assert cause in answers(done)["problem"]
