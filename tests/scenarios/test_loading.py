"""Which cuDNN is found, on Linux, and what happens when it is missing or broken."""

import shutil

import pytest
from harness import BUILD, CLIENT, answers, healthy, link_copy, mapped, real, run


def folders(done, prefix):
    return {file.parent for file in mapped(done) if not file.is_relative_to(prefix)}


def test_the_library_of_the_same_name_behind_the_shim_is_found(client, prefix):
    done = client(9, behind=[real(9) / "lib"])
    assert answers(done) == healthy(92900, 9)
    assert folders(done, prefix) == {real(9) / "lib"}


def test_the_levels_own_major_wins_and_then_the_newest(client, prefix):
    behind = [real(7) / "lib", real(9) / "lib", real(8) / "lib"]
    assert folders(client(8, behind), prefix) == {real(8) / "lib"}
    assert folders(client(5, behind), prefix) == {real(9) / "lib"}


@pytest.mark.parametrize("spelling", ["{}", "{}/lib/", ' "{}/lib" ', "::{}/lib/libcudnn.so.8:"])
def test_cudnnshim_path_takes_a_root_a_folder_or_a_file(client, prefix, tmp_path, spelling):
    root = link_copy(real(8) / "lib", tmp_path / "my cuDNN é/lib").parent
    done = client(7, behind=[real(7) / "lib"], CUDNNSHIM_PATH=spelling.format(root))
    assert answers(done) == healthy(7605)
    assert folders(done, prefix) == {real(8) / "lib"}


def test_files_that_are_not_cudnn_are_passed_over_with_their_reasons(client, prefix, tmp_path):
    front = (real(9) / "lib/libcudnn.so.9").read_bytes()
    impostors = {
        "it is a copy of cudnnshim": (prefix / "lib/cudnnshim/v9/lib/libcudnn.so.9").read_bytes(),
        "it is not the main library": (BUILD / "linux/tests/fake_driver/libcuda.so.1").read_bytes(),
        "it is empty": b"",
        "it is cut short": front[:5000],
        "it is a 32-bit library": front[:4] + b"\1" + front[5:],
        "libcudnn_graph.so.9 is not beside it": front,
    }
    for reason, content in impostors.items():
        (tmp_path / reason).mkdir()
        (tmp_path / reason / "libcudnn.so.9").write_bytes(content)
    done = client(9, [*(tmp_path / r for r in impostors), real(9) / "lib"], CUDNNSHIM_LOG="debug")
    assert folders(done, prefix) == {real(9) / "lib"}
    for reason in impostors:
        assert f"passed over {tmp_path / reason}/libcudnn.so.9: {reason}" in done.stderr


def test_a_librarys_own_runpath_leads_to_the_cudnn_that_it_ships(prefix, tmp_path):
    """As in a wheel: the program, like Python, knows nothing of cuDNN."""
    link_copy(real(8) / "lib", tmp_path / "nvidia")
    root = prefix / "lib/cudnnshim/v8"
    link = (f"-I{root}/include", f"-L{root}/lib", "-lcudnn", "-Wl,-rpath,$ORIGIN/nvidia")
    run("cc", "-shared", "-fPIC", CLIENT, *link, "-o", tmp_path / "libframework.so")
    run("cc", tmp_path / "libframework.so", "-o", tmp_path / "program")
    done = run(tmp_path / "program", LD_LIBRARY_PATH=root / "lib")
    assert folders(done, prefix) == {real(8) / "lib"}


def test_the_working_folder_is_not_searched(client):
    done = client(8, behind=["", real(9) / "lib"], cwd=BUILD / "linux/tests/fake8")
    assert answers(done) == healthy(8907)


@pytest.mark.parametrize(("level", "status"), [(8, "1"), (9, "1001")])
def test_with_no_cudnn_calls_fail_and_one_message_says_why(client, tmp_path, level, status):
    done = client(level, CUDNNSHIM_PATH=f"{tmp_path}:{real(7)}")
    assert answers(done) == {
        **dict.fromkeys(healthy(0), status),
        "version": "0",
        "text": "CUDNN_STATUS_NOT_INITIALIZED",
    }
    assert done.stderr.count("[cudnnshim]") == 1
    for words in (f"looked in {tmp_path}", f"too old for level {level}", "pip install"):
        assert words in done.stderr


def test_a_damaged_part_fails_only_its_calls_and_is_named_once(client, prefix, tmp_path):
    install = link_copy(real(9) / "lib", tmp_path / "lib", without=["_adv"])
    with (real(9) / "lib/libcudnn_adv.so.9").open("rb") as whole:
        (install / "libcudnn_adv.so.9").write_bytes(whole.read(100_000))
    done = client(8, CUDNNSHIM_PATH=install)
    assert answers(done) == healthy(8907) | {"rnn": "9", "rnn_again": "9"}
    (message,) = done.stderr.splitlines()
    assert "cudnnCreateRNNDescriptor returns CUDNN_STATUS_NOT_SUPPORTED" in message
    assert "libcudnn_adv.so.9 did not load: it is cut short" in message
    assert folders(done, prefix) == {real(9) / "lib"}


def test_an_install_that_is_loaded_already_wins_with_a_warning(client, prefix):
    done = client(
        8,
        CUDNNSHIM_PATH=BUILD / "linux/tests/fake9",
        LD_PRELOAD=real(9) / "lib/libcudnn_graph.so.9",
    )
    assert answers(done) == healthy(8907)
    assert folders(done, prefix) == {real(9) / "lib"}
    assert "is loaded already" in done.stderr


def test_a_zlib_that_lies_beside_cudnn_is_preloaded(client, tmp_path):
    install = link_copy(real(9) / "lib", tmp_path / "lib")
    shutil.copy(run("cc", "-print-file-name=libz.so.1").stdout.strip(), install)
    done = client(8, CUDNNSHIM_PATH=install, LD_DEBUG="files")
    assert f"calling init: {install}/libz.so.1" in done.stderr


def test_a_call_made_by_the_loading_itself_fails_and_does_not_hang(client, tmp_path):
    install = link_copy(real(9) / "lib", tmp_path / "lib")
    source = tmp_path / "part.c"
    source.write_text(
        "#include <stdio.h>\nint cudnnCreateTensorDescriptor(void **);\n"
        "__attribute__((constructor)) static void early(void) {\n"
        '  void *tensor; printf("early=%d\\n", cudnnCreateTensorDescriptor(&tensor));\n}\n'
    )
    run("cc", "-shared", "-fPIC", source, "-o", install / "libcudnn_early.so.9")
    assert answers(client(8, CUDNNSHIM_PATH=install)) == healthy(8907) | {"early": "1"}
