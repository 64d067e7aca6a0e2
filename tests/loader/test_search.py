"""Where cuDNN is found on Linux, and what is passed over."""

import shutil

import pytest
from harness import (
    BUILD,
    CLIENT,
    answers,
    backend_folders,
    calls,
    healthy,
    library,
    link_copy,
    mapped,
    real,
    run,
    shim,
)


def test_the_library_of_the_same_name_behind_the_shim_is_found(client):
    done = client(9, behind=[real(9) / "lib"])
    assert answers(done) == healthy(92900, 9)
    assert backend_folders(done) == {real(9) / "lib"}


@pytest.mark.releases
def test_the_levels_own_major_wins_and_then_the_newest(client):
    behind = [real(7) / "lib", real(9) / "lib", real(8) / "lib"]
    assert backend_folders(client(8, behind)) == {real(8) / "lib"}
    assert backend_folders(client(5, behind)) == {real(9) / "lib"}


@pytest.mark.parametrize("spelling", ["{}", "{}/lib/", ' "{}/lib" ', "::{}/lib/libcudnn.so.9:"])
def test_cudnnshim_path_takes_a_root_a_folder_or_a_file(client, tmp_path, spelling):
    root = link_copy(real("9.20") / "lib", tmp_path / "my cuDNN é/lib").parent
    done = client(7, behind=[real(9) / "lib"], CUDNNSHIM_PATH=spelling.format(root))
    assert answers(done) == healthy(7605)
    assert backend_folders(done) == {real("9.20") / "lib"}


def test_files_that_are_not_cudnn_are_passed_over_with_their_reasons(client, prefix, tmp_path):
    front = (real(9) / "lib/libcudnn.so.9").read_bytes()
    impostors = {
        "it is a copy of cudnnshim": (prefix / "lib/cudnnshim/v9/lib/libcudnn.so.9").read_bytes(),
        "it is not the main library": (BUILD / "linux/tests/fake_driver/libcuda.so.1").read_bytes(),
        "it is empty": b"",
        "it is truncated": front[:5000],
        "it is a 32-bit library": front[:4] + b"\1" + front[5:],
        "libcudnn_graph.so.9 is not beside it": front,
    }
    for reason, content in impostors.items():
        (tmp_path / reason).mkdir()
        (tmp_path / reason / "libcudnn.so.9").write_bytes(content)
    done = client(9, [*(tmp_path / r for r in impostors), real(9) / "lib"], CUDNNSHIM_LOG="debug")
    assert backend_folders(done) == {real(9) / "lib"}
    for reason in impostors:
        assert f"skipped {tmp_path / reason}/libcudnn.so.9: {reason}" in done.stderr


@pytest.mark.releases
def test_a_librarys_own_runpath_leads_to_the_cudnn_that_it_ships(prefix, tmp_path):
    """As in a wheel: the program, like Python, knows nothing of cuDNN."""
    link_copy(real(8) / "lib", tmp_path / "nvidia")
    root = prefix / "lib/cudnnshim/v8"
    link = (f"-I{root}/include", f"-L{root}/lib", "-lcudnn", "-Wl,-rpath,$ORIGIN/nvidia")
    run("cc", "-shared", "-fPIC", CLIENT, *link, "-o", tmp_path / "libframework.so")
    run("cc", tmp_path / "libframework.so", "-o", tmp_path / "program")
    done = run(tmp_path / "program", LD_LIBRARY_PATH=root / "lib")
    assert backend_folders(done) == {real(8) / "lib"}


@pytest.mark.releases
@pytest.mark.parametrize(("level", "status"), [(8, "1"), (9, "1001")])
def test_with_no_cudnn_calls_fail_and_one_message_says_why(client, tmp_path, level, status):
    done = client(level, CUDNNSHIM_PATH=f"{tmp_path}:{real(7)}")
    assert answers(done) == {
        **dict.fromkeys(healthy(0), status),
        "version": "0",
        "text": "CUDNN_STATUS_NOT_INITIALIZED",
    }
    assert done.stderr.count("[cudnnshim]") == 1
    assert "`cudnnshim fix`" in done.stderr.splitlines()[0]
    for words in ("too old for a program", "pip install"):
        assert words in done.stderr
    assert "looked in" not in done.stderr
    debug = client(level, CUDNNSHIM_PATH=tmp_path, CUDNNSHIM_LOG="debug").stderr
    assert f"debug: looked in {tmp_path}" in debug


def test_parts_are_enough_when_the_shim_has_replaced_their_front(tmp_path):
    install = link_copy(real(9) / "lib", tmp_path / "lib", without=["libcudnn.so"])
    shutil.copy(shim(9), install)
    done = calls(install / "libcudnn.so.9", "cudnnGetVersion", path=[install])
    assert answers(done) == {"cudnnGetVersion": "92900"}


@pytest.mark.releases
@pytest.mark.parametrize("below", ["", "lib/", "lib/libcudnn.so.8"])
def test_cudnn_path_leads_to_an_8_that_is_off_the_search_path(below):
    root = real("8-conda")
    assert calls(root / "lib/libcudnn.so.8", "cudnnCreateRNNDescriptor", check=False).returncode < 0
    done = calls(shim(8), "cudnnCreateRNNDescriptor", CUDNN_PATH=f'"{root}/{below}"')
    assert answers(done) == {"cudnnCreateRNNDescriptor": "0"}
    assert {file.name for file in mapped(done, "cudnn_")} == {
        "libcudnn_ops_infer.so.8.9.7",
        "libcudnn_adv_infer.so.8.9.7",
    }


@pytest.mark.parametrize(
    "variable",
    ["CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "CUDNN_ROOT", "CUDNN_HOME", "EBROOTCUDNN"],
)
def test_conda_the_toolkit_and_a_clusters_module_are_searched(variable):
    done = calls(shim(8), "cudnnGetVersion", **{variable: real(9)})
    assert backend_folders(done) == {real(9) / "lib"}


def test_the_clients_own_folder_is_searched(tmp_path):
    program = shutil.copy(BUILD / "linux/tests/calls", link_copy(real(9) / "lib", tmp_path / "app"))
    assert backend_folders(run(program, shim(8), "cudnnGetVersion")) == {real(9) / "lib"}


def test_a_call_made_by_the_loading_itself_fails_and_does_not_hang(client, tmp_path):
    install = link_copy(real(9) / "lib", tmp_path / "lib", without=["_adv"])
    source = """#include <stdio.h>
        int cudnnCreateTensorDescriptor(void **);
        int cudnnCreateRNNDescriptor(void **rnn) { return 0; }
        __attribute__((constructor)) static void early(void) {
          void *tensor;
          printf("early=%d\\n", cudnnCreateTensorDescriptor(&tensor));
        }"""
    library(install / "libcudnn_adv.so.9", source, "-Wl,--hash-style=sysv")
    assert answers(client(8, CUDNNSHIM_PATH=install)) == healthy(8907) | {"early": "1"}


def test_a_cudnn_without_an_engine_of_its_release_loses_to_a_whole_one(tmp_path):
    lacking = link_copy(real(9) / "lib", tmp_path / "lib", without=["_tensor_ir"])
    done = calls(shim(9), "cudnnGetVersion", path=[lacking], CUDNN_PATH=real("9.20"))
    assert answers(done) == {"cudnnGetVersion": "92000"}
