"""The installed tree: exports and headers."""

import re

import pytest
from harness import MINGW, ROOT, dll_exports, elf_exports, real, run

from symbols.registry import LEVELS, Registry

pytestmark = pytest.mark.packages
REGISTRY = Registry.load()
EXAMPLE = ROOT / "examples/removed_name.c"
OWN_API = {
    "cudnnshimGetLevel",
    "cudnnshimProbe",
    "cudnnshimGetCrashReport",
    "cudnnshimShare",
    "cudnnshimWasCalled",
}
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only")


@pytest.mark.parametrize("level", LEVELS)
def test_a_level_exports_its_names_and_nothing_else(prefix, windows_prefix, level):
    expected = dict.fromkeys(REGISTRY.exports(level), f"libcudnn.so.{level}")
    expected |= dict.fromkeys(OWN_API, "CUDNNSHIM_1")
    root = f"lib/cudnnshim/v{level}"
    assert elf_exports(prefix / root / "lib/libcudnnshim.so") == expected
    assert dll_exports(windows_prefix / root / f"bin/cudnn64_{level}.dll") == set(expected)

    dynamic = run("readelf", "-d", prefix / root / "lib/libcudnn.so").stdout
    assert f"soname: [libcudnn.so.{level}]" in dynamic
    assert "NODELETE" in dynamic
    assert not re.search(r"stdc\+\+|spdlog|fmt|PATH", dynamic)


def test_libcudnnshim_has_every_name_that_has_one_meaning(prefix, windows_prefix):
    everything = {name for level in LEVELS for name in REGISTRY.exports(level)}
    expected = everything - {"cudnnSetRNNDescriptor"} | OWN_API
    assert set(elf_exports(prefix / "lib/libcudnnshim.so.9")) == expected
    assert dll_exports(windows_prefix / "bin/cudnnshim.dll") == expected


@pytest.mark.parametrize("level", LEVELS)
def test_headers_compile_and_show_their_version_to_grep(prefix, tmp_path, level):
    include = prefix / f"lib/cudnnshim/v{level}/include"
    source = tmp_path / "old.c"
    names = [header.name for header in include.iterdir()] + ["cudnnshim.h"]
    perf_size = 24 if level <= 5 else 48
    source.write_text(
        "".join(f"#include <{name}>\n" for name in names)
        + f"typedef char layout[sizeof(cudnnConvolutionFwdAlgoPerf_t) == {perf_size} ? 1 : -1];\n"
    )
    flags = (f"-I{include}", f"-I{prefix}/include", f"-DCUDNNSHIM_LEVEL={level}", source)
    toolkit = real("cuda")
    for compiler in ("cc", MINGW):
        run(compiler, "-std=c89", *STRICT, "-Wno-long-long", "-DCUDNNSHIM_NO_CUDA_HEADERS", *flags)
        run(compiler, "-xc++", *STRICT, *flags)
    run("cc", *STRICT, "-isystem", toolkit / "include", "-include", "cuda_runtime.h", *flags)
    run(toolkit / "bin/nvcc", "-x", "cu", "-c", "-o", tmp_path / "old.o", *flags)
    for name in ("cudnn.h", "cudnn_version.h"):
        assert re.findall(r"define CUDNN_MAJOR (\d+)", (include / name).read_text()) == [str(level)]


def test_cudnnshim_h_with_another_majors_header_names_the_level_to_link(prefix):
    flags = (f"-I{prefix}/lib/cudnnshim/v7/include", f"-I{prefix}/include")
    done = run("cc", "-fsyntax-only", *flags, EXAMPLE, check=False)
    assert done.returncode != 0
    assert "link level 7" in done.stderr
