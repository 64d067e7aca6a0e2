"""Theano, which compiles against cuDNN while it runs."""

import re

import pytest
from harness import ROOT, answers, real, run
from shipped import environment, venv_with

pytestmark = pytest.mark.frameworks
PROGRAMS = ROOT / "tests/frameworks/programs"


@pytest.fixture(scope="module")
def levels(tmp_path_factory, wheel):
    python = venv_with(tmp_path_factory.mktemp("shim"), wheel)
    prefix = run(python, "-c", "import cudnnshim; print(cudnnshim.PREFIX)").stdout.strip()
    return f"{prefix}/lib/cudnnshim"


def theano(release, program, folder, *words, flags=(), **options):
    root = environment(f"theano-{release}")
    return run(
        *(root / "bin/python", PROGRAMS / program, *words),
        cwd=folder,
        PATH=f"{root}/bin:/usr/bin:/bin",
        THEANO_FLAGS=",".join((f"base_compiledir={folder}", *flags)),
        CUDNNSHIM_PATH=real(9),
        LC_ALL="C",
        **options,
    )


def theano_1(folder, cudnn, *words, **options):
    flags = (f"dnn.base_path={cudnn}", f"cuda.root={real('cuda')}")
    return theano("1.0", "theano_calls.py", folder, *words, flags=flags, **options)


def test_theano_1_0_finds_compiles_against_and_calls_level_7(tmp_path, levels):
    done = theano_1(tmp_path, f"{levels}/v7", CUDNNSHIM_TRACE=1)
    assert answers(done) == {"version": "7605", "descriptor": "PyCapsule", "compiled": "3"}
    assert re.search(r"cudnnSetConvolutionNdDescriptor\(.*padA=\[4,4\].*_SUCCESS", done.stderr)


def test_the_convolution_of_theano_1_0_does_not_compile_against_9(tmp_path, levels):
    (tmp_path / "cudnn/lib64").mkdir(parents=True)
    (tmp_path / "cudnn/include").symlink_to(real(9) / "include")
    for name in ("libcudnn.so", "libcudnn.so.9"):
        (tmp_path / "cudnn/lib64" / name).symlink_to(real(9) / "lib/libcudnn.so.9")
    done = theano_1(tmp_path, tmp_path / "cudnn", check=False, LD_LIBRARY_PATH=real(9) / "lib")
    assert re.search(r"cudnnGetConvolution\w+Algorithm' was not declared", done.stderr)


def test_the_convolution_of_theano_1_0_is_right(gpu, tmp_path, levels):
    assert float(answers(theano_1(tmp_path, f"{levels}/v7", gpu))["error"]) < 1e-9


def test_the_c_of_theano_0_9_builds_against_level_5_and_not_against_9(tmp_path, levels):
    includes = theano("0.9", "theano_generate.py", tmp_path).stdout.splitlines()
    includes += [real("cuda") / "include", real("cublas-headers") / "targets/x86_64-linux/include"]

    def build(source, root, **options):
        flags = (*(f"-I{folder}" for folder in includes), f"-I{root}/include", f"-L{root}/lib")
        output = ("-shared", "-fPIC", "-o", source.with_suffix(".so"))
        return run("c++", "-w", source, *flags, "-lcudnn", *output, LC_ALL="C", **options)

    refused = build(tmp_path / "GpuDnnConv.cpp", real(9), check=False)
    assert "'cudnnSetFilterNdDescriptor_v4' was not declared" in refused.stderr
    for source in tmp_path.glob("*.cpp"):
        build(source, f"{levels}/v5")
    imports = set(re.findall(r"U (cudnn\S+)", run("nm", "-Du", *tmp_path.glob("*.so")).stdout))
    assert {name.partition("@")[2] for name in imports} == {"libcudnn.so.5"}
    assert {"cudnnSetFilterNdDescriptor_v4@libcudnn.so.5"} < imports
