"""The doctor on a folder of source code, against what the compiler makes of it."""

import json
import os
import shlex
import shutil

import pytest
from harness import BUILD, link_copy, real, run, tool, windows, windows_tool

from symbols.registry import LEVELS

UP_TO_7 = "cudnnGetConvolutionForwardAlgorithm(0, 0, 0, 0, 0, {}, 0, 0);"
FROM_8 = "cudnnBackendFinalize(0);"
OLD, NEW = f"void old() {{ {UP_TO_7} }}\n", f"void recent() {{ {FROM_8} }}\n"
CONVOLUTION = "cudnnSetConvolution2dDescriptor(0, 0, 0, 1, 1, 1, 1, CUDNN_CONVOLUTION"

# The code, and the cuDNN majors with which it compiles.
SOURCES = {
    "a function": (OLD, "4567"),
    "a constant": ("int most = CUDNN_CONVOLUTION_FWD_PREFER_FASTEST;", "4567"),
    "a type": ("cudnnPersistentRNNPlan_t plan;", "678"),
    "a count of arguments": (f"void f() {{ {CONVOLUTION}); }}", "45"),
    "commas inside an argument": (
        "int g(int, int);\n"
        "void f() { cudnnSetFilter4dDescriptor(0, CUDNN_DATA_FLOAT, g(1, 2), ',', 3, 4); }",
        "4",
    ),
    "a branch among the arguments": (
        f"void f() {{ {CONVOLUTION}\n#if CUDNN_MAJOR >= 6\n, CUDNN_DATA_FLOAT\n#endif\n); }}",
        "456789",
    ),
    "comments and strings": (
        f'// {UP_TO_7} \\\n{UP_TO_7}\n/* \n{UP_TO_7} */ const char* a = "\\" {UP_TO_7}";\n'
        f'const char* b = R"x(")" \n{UP_TO_7})x"; int c = 1\'000; char d = \'"\'; {NEW}',
        "89",
    ),
    "#if 0": (f"#if 0\nit isn't used\n{OLD}#else\n{NEW}#endif", "89"),
    "two branches": (f"#if CUDNN_MAJOR >= 8\n{NEW}#else\n{OLD}#endif", "456789"),
    "three branches": (
        f"#if CUDNN_VERSION < 6000\n{NEW}#elif (CUDNN_VERSION / 1000) <= 7\n{OLD}"
        f"#  else\n{NEW}#endif",
        "6789",
    ),
    "an option and the version": (
        f"#if !defined(NO_GPU) && \\\n CUDNN_MAJOR >= 8\n{NEW}#else\n{OLD}#endif",
        "456789",
    ),
    "an option alone": (f"#ifndef NO_GPU\n{OLD}#endif", "4567"),
    "a macro for the version": (
        "#define SINCE(a, b) (CUDNN_VERSION >= (a * 1000 + b * 100))\n"
        "#if SINCE(8, 0)\n#define HAS_BACKEND\n#endif\n"
        f"#ifdef HAS_BACKEND\n{NEW}#else\n{OLD}#endif",
        "456789",
    ),
    "a guard inside a branch": (
        f"#if CUDNN_MAJOR > 6\n#ifndef ONCE\n#define ONCE\n{OLD}#endif\n#endif",
        "4567",
    ),
    "macros that name each other": (f"#define A B\n#define B A\n#if A\n#endif\n{OLD}", "4567"),
    "a call in a macro": (f"#define CHOOSE {UP_TO_7}\nvoid f() {{ CHOOSE }}", "4567"),
    "its own definitions": (
        "#if CUDNN_MAJOR >= 8\n"
        "typedef enum { CUDNN_CONVOLUTION_FWD_NO_WORKSPACE } cudnnConvolutionFwdPreference_t;\n"
        "#define CUDNN_CONVOLUTION_FWD_PREFER_FASTEST 1\n"
        "void cudnnGetConvolutionForwardAlgorithm(int, int, int, int, int,\n"
        "                                         cudnnConvolutionFwdPreference_t, int, int) {}\n"
        f"#endif\n{OLD}"
        "int sum = CUDNN_CONVOLUTION_FWD_NO_WORKSPACE + CUDNN_CONVOLUTION_FWD_PREFER_FASTEST;",
        "456789",
    ),
    "a member": (
        f"template <class T> void f(T* table) {{ table->{UP_TO_7} }}\n{NEW}",
        "89",
    ),
    "#error": ("#if CUDNN_MAJOR > 6\n#error too new\n#endif\ncudnnHandle_t handle;", "456"),
    "an #error of the build's": (
        "#if CUDNN_MAJOR > 6\n#ifdef NO_GPU\n#error no\n#endif\n#endif\ncudnnHandle_t handle;",
        "456789",
    ),
    "static_assert": ('static_assert(CUDNN_MAJOR == 5, "five");', "5"),
}


def write(file, code):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#include <cudnn.h>\n{code}\n")
    return file


def report(folder):
    return json.loads(tool("doctor", "--json", folder).stdout)


def compiles(file, level):
    include = f"-I{BUILD}/linux/generated/v{level}/include"
    return run("c++", "-fsyntax-only", include, file, check=False).returncode == 0


@pytest.mark.parametrize("name", SOURCES)
def test_it_names_the_majors_with_which_the_code_compiles(tmp_path, name):
    code, majors = SOURCES[name]
    file = write(tmp_path / "src/layer.cpp", code)
    truth = [level for level in LEVELS if compiles(file, level)]
    assert truth == [int(major) for major in majors]
    source = report(tmp_path)["source"]
    assert (source["fits"], source["level"]) == (truth, truth[-1])


def test_the_printed_arguments_build_it(tmp_path):
    file = write(tmp_path / "net/conv.cpp", OLD + "int main() { return cudnnGetVersion() / 1000; }")
    done = tool("doctor", tmp_path)
    lines = done.stdout.splitlines()
    assert done.returncode == 0
    assert lines[0].startswith(f"Unknown. {tmp_path} is source code for cuDNN 7")
    assert "  it has no cudnnGetConvolutionForwardAlgorithm (net/conv.cpp:2)" in lines
    assert "install" not in done.stdout

    source = report(tmp_path)["source"]
    printed = [shlex.split(line) for line in lines if line.startswith("  -")]
    assert printed == [source["cmake"], source["flags"]]
    run("c++", file, *source["flags"], "-o", tmp_path / "net/app")
    assert run(tmp_path / "net/app", check=False, CUDNNSHIM_PATH=real(9)).returncode == 7
    # Now there is a program to judge.
    assert report(tmp_path).keys() == {*report(real(9))}


def test_a_macro_counts_in_the_files_that_are_read_before_its_own(tmp_path):
    write(tmp_path / "a.CU", f'#include "z.h"\n#if SINCE(8)\n{NEW}#else\n{OLD}#endif')
    write(tmp_path / "z.h", "#define SINCE(major) (CUDNN_MAJOR >= major)")
    assert report(tmp_path)["source"]["fits"] == LEVELS


def test_what_is_not_the_projects_code_does_not_count(tmp_path):
    write(tmp_path / "layer.cpp", OLD)
    shutil.copytree(real(9) / "include", tmp_path / "third_party/nvidia")
    shutil.copytree(BUILD / "linux/generated/v7/include", tmp_path / "third_party/shim")
    for name in (".git/a.cpp", "notes.txt", "tools/env/a.cpp"):
        write(tmp_path / name, NEW)
    (tmp_path / "tools/env/pyvenv.cfg").touch()
    (tmp_path / "loop").symlink_to(".")
    os.mkfifo(tmp_path / "pipe.h")
    assert report(tmp_path)["source"]["fits"] == [4, 5, 6, 7]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_files_as_editors_save_them(tmp_path, encoding):
    code = f"#if CUDNN_MAJOR \\\n >= 8 // é\n{NEW}#endif\n{OLD}".replace("\n", "\r\n")
    (tmp_path / "layer.cpp").write_bytes(code.encode(encoding))
    source = report(tmp_path)["source"]
    assert (source["fits"], source["obstacles"][0]["line"]) == ([4, 5, 6, 7], 5)


@pytest.mark.parametrize(
    "ending",
    [
        "#",
        "#if",
        "#define",
        "#endif\n#else",
        "/*",
        '"\\',
        'R"',
        "cudnnCreate(",
        "#if " + "(" * 9999,
    ],
    ids=lambda ending: ending[:12],
)
def test_a_file_that_is_cut_short(tmp_path, ending):
    (tmp_path / "layer.cpp").write_text(OLD + ending)
    assert report(tmp_path)["source"]["level"] == 7


def test_code_that_no_cudnn_fits_is_told_the_nearest(tmp_path):
    write(tmp_path / "a.cpp", OLD + "cudnnConvolutionFwdPreference_t preference;")
    write(tmp_path / "b.cpp", NEW)
    text = tool("doctor", tmp_path).stdout
    assert "no single cuDNN version can build. The closest is 7." in text
    assert "must be left out of the build:\n  it has no cudnnBackendFinalize (b.cpp:2)" in text


def test_other_folders_are_judged_as_cudnn(tmp_path):
    write(tmp_path / "headers/no_use.cpp", "// cudnnCreate")
    shutil.copytree(real(9) / "include", tmp_path / "headers/include")
    for name, without in (("whole", []), ("broken", ["_ops."]), ("no_front", ["libcudnn.so"])):
        link_copy(real(9) / "lib", tmp_path / name / "lib", without)
        write(tmp_path / name / "samples/sample.cpp", NEW)
    reports = {folder.name: report(folder) for folder in tmp_path.iterdir()}
    assert not any("source" in each for each in reports.values())
    assert {name for name, each in reports.items() if not each["healthy"]} == {"headers", "broken"}


@pytest.mark.windows
def test_on_windows(tmp_path):
    write(tmp_path / "mes modèles/réseau/conv.cu", OLD)
    done = windows_tool("doctor", "--json", windows(tmp_path / "mes modèles"))
    source = json.loads(done.stdout)["source"]
    assert (source["level"], source["obstacles"][0]["file"]) == (7, "réseau\\conv.cu")
