"""Once an install is chosen, every part comes from it, and a bad one fails only its own calls."""

import shutil

import pytest
from harness import (
    CLIENT,
    answers,
    backend_folders,
    broken_install,
    calls,
    healthy,
    joined,
    library,
    link_copy,
    mapped,
    real,
    run,
    shim,
)

OLD, NEW, NEWEST = (real(name) / "lib" for name in ("9.2", "9.20", 9))
FRONT = NEW / "libcudnn.so.9"
HEALTHY = {"finalize": "2000"}  # BAD_PARAM for the empty tensor, once the engines have loaded.


def test_parts_are_loaded_when_they_are_needed():
    def parts(*words):
        done = calls(shim(9), *words, CUDNNSHIM_PATH=NEW)
        return {file.name[9:-5] for file in mapped(done, "cudnn_")}

    assert parts("cudnnGetVersion") == {"graph"}
    assert parts("cudnnCreateRNNDescriptor") == {"graph", "ops", "adv"}
    engines = {"heuristic", "engines_precompiled", "engines_runtime_compiled"}
    assert parts("finalize") == {"graph", *engines}


def test_cudnn_lib_config_still_keeps_the_precompiled_engines_out():
    done = calls(shim(9), "finalize", CUDNNSHIM_PATH=NEW, CUDNN_LIB_CONFIG="GRAPH_JIT_ONLY")
    assert (answers(done), mapped(done, "precompiled")) == (HEALTHY, set())


def test_a_part_that_a_later_release_added_is_found():
    done = calls(shim(9), "cudnnSubquadraticOpsVersionCheck", CUDNNSHIM_PATH=NEWEST)
    assert mapped(done, "cudnn_ext") == {NEWEST / "libcudnn_ext.so.9"}


def expect_only_own_files(stray):
    assert backend_folders(calls(FRONT, "finalize", path=[stray])) != {NEW}
    done = calls(shim(9), "finalize", "cudnnCnnVersionCheck", path=[stray], CUDNNSHIM_PATH=NEW)
    assert answers(done) == HEALTHY | {"cudnnCnnVersionCheck": "0"}
    assert backend_folders(done) == {NEW}
    assert done.stderr == ""


@pytest.mark.releases
def test_another_release_on_the_search_path_is_not_mapped():
    expect_only_own_files(OLD)


def test_a_copy_of_the_same_release_under_its_full_names_is_not_mapped(tmp_path):
    for part in ("engines_runtime_compiled", "heuristic", "cnn"):
        shutil.copy(NEW / f"libcudnn_{part}.so.9", tmp_path / f"libcudnn_{part}.so.9.20.0")
    expect_only_own_files(tmp_path)


def test_a_stray_part_that_the_install_lacks_is_not_mapped(tmp_path):
    library(tmp_path / "libcudnn_engines_tensor_ir.so.9")
    expect_only_own_files(tmp_path)


@pytest.mark.releases
def test_the_jit_edition_works_and_borrows_nothing():
    jit = real("9-jit") / "lib"
    done = calls(shim(9), "finalize", path=[jit, NEW])
    assert (answers(done), done.stderr) == (HEALTHY, "")
    assert backend_folders(done) == {jit}
    assert backend_folders(calls(shim(8), "cudnnGetVersion", path=[jit, NEW])) == {NEW}


@pytest.mark.releases
def test_two_majors_in_one_folder_each_serve_their_level(tmp_path):
    both = link_copy(NEW, tmp_path / "lib")
    for file in (real(8) / "lib").glob("libcudnn*"):
        (both / file.name).symlink_to(file)
    for level, folder in ((8, real(8) / "lib"), (9, NEW)):
        done = calls(shim(level), "cudnnCreateRNNDescriptor", path=[both])
        assert (backend_folders(done), done.stderr) == ({folder}, "")


@pytest.mark.releases
@pytest.mark.parametrize("fault", ["missing", "damaged", "of another release"])
@pytest.mark.parametrize(
    ("part", "call"),
    [
        ("adv", "cudnnCreateRNNDescriptor"),
        ("cnn", "cudnnCnnVersionCheck"),
        ("engines_runtime_compiled", "finalize"),
    ],
)
def test_a_bad_part_fails_only_its_calls_and_is_named_once(tmp_path, part, call, fault):
    file = broken_install(tmp_path, part, fault)
    words = (shim(9), call, call, "cudnnCreateTensorDescriptor")
    done = calls(*words, path=[NEWEST], CUDNNSHIM_PATH=file.parent)
    assert answers(done)[call] in ("3000", "1002", "1008")
    assert answers(done)["cudnnCreateTensorDescriptor"] == "0"
    (message,) = (line for line in done.stderr.splitlines() if line.startswith("[cudnnshim]"))
    assert str(file) in message
    assert NEWEST not in backend_folders(done)


@pytest.mark.releases
def test_an_engine_that_only_cudnn_finds_to_be_of_another_release_is_named(tmp_path):
    file = broken_install(tmp_path, "engines_runtime_compiled", "missing")
    file.symlink_to(real("9-jit") / "lib" / file.name)
    done = calls(shim(9), "finalize", "finalize", CUDNNSHIM_PATH=file.parent)
    assert answers(done) == {"finalize": "1002"}
    (message,) = done.stderr.splitlines()
    assert "has a file from another release" in message
    assert str(file) in message


@pytest.mark.releases
@pytest.mark.parametrize("way", ["preload", "parts"])
def test_a_client_that_bundles_nvidias_8_front_runs_on_9(prefix, tmp_path, way):
    (front,) = real("ctranslate2").glob("libcudnn-*")
    program = tmp_path / "report"
    root = prefix / "lib/cudnnshim/v8"
    run("cc", CLIENT, f"-I{root}/include", front, f"-Wl,-rpath,{front.parent}", "-o", program)
    assert run(program, LD_LIBRARY_PATH=NEW, check=False).returncode != 0
    done = (
        run(program, LD_PRELOAD=root / "lib/libcudnn.so.8", LD_LIBRARY_PATH=NEW)
        if way == "preload"
        else run(program, LD_LIBRARY_PATH=joined(root / "lib/parts", NEW))
    )
    assert (answers(done), done.stderr) == (healthy(8907), "")
    assert backend_folders(done) == {front.parent, NEW}


@pytest.mark.releases
def test_a_real_8_is_not_used_behind_the_parts_folder():
    part = shim(8).parent / "parts/libcudnn_ops_infer.so.8"
    done = calls(part, "cudnnCreateRNNDescriptor", CUDNNSHIM_PATH=real(8))
    assert answers(done) == {"cudnnCreateRNNDescriptor": "1"}
    assert "take that folder off the path" in done.stderr
