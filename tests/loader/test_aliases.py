"""The other names of a level: its aliases, and the link names of the parts."""

import shutil

import pytest
from harness import MINGW, NINE_DLLS, joined, library, real, run, windows, wine

PRINTS_VERSION = """#include <stdio.h>
    long cudnnGetVersion(void); int cudnnCreateTensorDescriptor(void**);
    int main(void) { void* made; printf("%ld", cudnnGetVersion());
                     return cudnnCreateTensorDescriptor(&made); }"""
COMPARES = """import ctypes, sys
alias = ctypes.CDLL(sys.argv[1])
drop_in = ctypes.CDLL(sys.argv[2])
address = lambda library: ctypes.cast(library.cudnnCreateRNNDescriptor, ctypes.c_void_p).value
assert address(alias) == address(drop_in)
print(*{line.split()[-1] for line in open("/proc/self/maps") if sys.argv[2] in line})"""


def program(folder, *flags, compiler="cc"):
    (folder / "main.c").write_text(PRINTS_VERSION)
    run(compiler, folder / "main.c", *flags, "-o", folder / "main.exe")
    return folder / "main.exe"


def parts_of(level):
    return sorted(file.name for file in (real(level) / "lib").glob(f"libcudnn_*.so.{level}"))


@pytest.mark.releases
@pytest.mark.parametrize("level", [8, 9])
def test_each_real_part_has_an_alias_that_gives_the_drop_ins_functions(prefix, level):
    folder = prefix / f"lib/cudnnshim/v{level}/lib"
    names = ["libcudnn.so", *parts_of(level)]
    assert sorted(file.name for file in (folder / "aliases").iterdir()) == sorted(names)
    for name in names:
        alias = folder / "aliases" / name
        assert not alias.is_symlink()
        assert f"soname: [{name}]" in run("readelf", "-d", alias).stdout
        done = run("python3", "-c", COMPARES, alias, f"libcudnn.so.{level}")
        assert done.stdout.strip() == str(folder / f"libcudnn.so.{level}")


@pytest.mark.releases
def test_a_client_of_the_real_parts_starts_on_the_aliases(prefix, tmp_path):
    client = program(tmp_path, real(8) / "lib/libcudnn_ops_infer.so.8")
    assert "cudnnGetVersion@libcudnn_ops_infer.so.8" in run("nm", "-D", client).stdout
    # The real cuDNN 8 comes later on the path: neither its front nor its parts are taken.
    path = joined(prefix / "lib/cudnnshim/v8/lib/aliases", real(8) / "lib", real(9) / "lib")
    done = run(client, LD_LIBRARY_PATH=path, CUDNNSHIM_LOG="info")
    assert done.stdout == "8907"
    assert f"{real(9)}/lib/libcudnn.so.9" in done.stderr


def test_a_copied_alias_takes_the_drop_in_beside_it_and_is_no_real_part(prefix, tmp_path):
    folder = prefix / "lib/cudnnshim/v9/lib"
    for file in (folder / "libcudnn.so.9", folder / "aliases/libcudnn_graph.so.9"):
        shutil.copy(file, tmp_path)
    alias = tmp_path / "libcudnn_graph.so.9"
    done = run("python3", "-c", COMPARES, alias, "libcudnn.so.9", LD_LIBRARY_PATH=real(9) / "lib")
    assert done.stdout.strip() == str(tmp_path / "libcudnn.so.9")
    client = program(tmp_path, tmp_path / "libcudnn.so.9")
    done = run(client, check=False, LD_LIBRARY_PATH=tmp_path, CUDNNSHIM_LOG="debug")
    assert f"{alias}: it is a copy of cudnnshim" in done.stderr


@pytest.mark.parametrize(("level", "part"), [(8, "cnn_infer"), (9, "graph")])
def test_a_program_linked_with_a_parts_name_needs_only_the_drop_in(prefix, tmp_path, level, part):
    folder = prefix / f"lib/cudnnshim/v{level}/lib"
    for flags in ([f"-L{folder}", f"-lcudnn_{part}"], [folder / f"libcudnn_{part}.so"]):
        client = program(tmp_path, *flags)
        needs = run("readelf", "-d", client).stdout
        assert f"[libcudnn.so.{level}]" in needs
        assert "libcudnn_" not in needs
        run(client, LD_LIBRARY_PATH=folder, CUDNNSHIM_PATH=real(9))


@pytest.mark.windows
def test_a_windows_client_of_a_part_starts_on_its_alias(windows_prefix, tmp_path):
    root = windows_prefix / "lib/cudnnshim/v8"
    source = "long cudnnGetVersion() { return 0; } int cudnnCreateTensorDescriptor() { return 1; }"
    part = library(tmp_path / "link/cudnn_ops_infer64_8.dll", source, compiler=MINGW)
    for flags in ([part], [f"-L{root}/lib", "-lcudnn_ops_infer"]):
        client = program(tmp_path, *flags, compiler=MINGW)
        path = [root / "bin", root / "bin/aliases"]
        assert wine(client, path=path, CUDNNSHIM_PATH=windows(NINE_DLLS)).stdout == "8907"
