"""A call reaches the shim only if it would have reached that major's library."""

import pytest
from harness import PACKAGES, library, link_copy, real, run, tool, venv
from serving import NEW, older_glibc, paddle_in, put_python_package

OWN_CUDNN = "long cudnnGetVersion(void) { return 5110; }"
ASKS = "long cudnnGetVersion(void); long version(void) { return cudnnGetVersion(); }"
HOST = """#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
int main(int count, char** words) {
  for (int i = 1; i < count; ++i)
    printf("%ld ", ((long (*)())dlsym(dlopen(words[i], RTLD_NOW), "version"))());
  fflush(stdout);
  if (getenv("CHILD") && count == 1) return system(getenv("CHILD"));
  dlopen("libcudnn.so.8", RTLD_NOW);
}"""
VERSIONS = "import ctypes, sys; print(*(ctypes.CDLL(f).version() for f in sys.argv[1:]))"


@pytest.fixture(scope="module", params=["glibc 2.35", "an older glibc"])
def glibc(request, tmp_path_factory):
    if request.param == "glibc 2.35":
        return {}
    return {"LD_PRELOAD": older_glibc(tmp_path_factory.mktemp("glibc"))}


def client_of(front, file):
    rpath = f"-Wl,--disable-new-dtags,-rpath,{front.parent}"
    return library(file, ASKS, front, rpath)


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    """Clients of cuDNN 8 and of a bundled 8, one that has 5 linked in, and one that bundles 3."""
    folder = tmp_path_factory.mktemp("plugins")
    fronts = [library(folder / f"libcudnn{end}", OWN_CUDNN) for end in (".so.8", "-0a1b.so.8.9.7")]
    return [
        *(client_of(front, folder / f"client{i}.so") for i, front in enumerate(fronts)),
        library(folder / "static.so", OWN_CUDNN + ASKS),
        client_of(library(folder / "libcudnn.so.3", OWN_CUDNN), folder / "ancient.so"),
    ]


def host_at(file, *flags):
    file.with_suffix(".c").write_text(HOST)
    run("cc", "-w", file.with_suffix(".c"), "-Wl,--no-as-needed", *flags, "-o", file)
    return file


@pytest.mark.parametrize("level", [[], ["--level", 8]], ids=str)
def test_a_plugin_keeps_a_cudnn_of_its_own(tmp_path, plugins, glibc, level):
    eight, _, static, ancient = plugins
    host = host_at(tmp_path / "host")
    done = tool("run", *level, "--", host, eight, static, ancient, CUDNNSHIM_PATH=NEW, **glibc)
    assert (done.stdout, done.stderr) == ("8907 5110 5110 ", "")


def test_with_a_level_a_program_for_cudnn_5_is_left_alone(tmp_path, glibc):
    client = client_of(library(tmp_path / "libcudnn.so.5", OWN_CUDNN), tmp_path / "five.so")
    host = host_at(tmp_path / "host", client, f"-Wl,-rpath,{tmp_path}")
    done = tool("run", "--level", 8, "--", host, client, CUDNNSHIM_PATH=NEW, **glibc)
    assert done.stdout == "5110 "


def test_a_child_of_a_client_keeps_a_cudnn_of_its_own(tmp_path, plugins, glibc):
    eight, _, static, _ = plugins
    parent = host_at(tmp_path / "parent", eight, f"-Wl,-rpath,{eight.parent}")
    child = f"{host_at(tmp_path / 'child')} {static}"
    options = {"CUDNNSHIM_PATH": NEW} | glibc
    assert tool("run", "--", parent, eight, **options).stdout == "8907 "
    assert tool("run", "--", parent, CHILD=child, **options).stdout == "5110 "


def test_a_bundled_front_in_python_is_reached_and_no_other_library(tmp_path, plugins, glibc):
    python, packages = venv(tmp_path), tmp_path / PACKAGES
    front = library(packages / "app.libs/libcudnn-0a1b.so.8.9.7", OWN_CUDNN)
    files = (client_of(front, packages / "app/core.so"), *plugins[2:])
    done = tool("run", "--", python, "-c", VERSIONS, *files, CUDNNSHIM_PATH=NEW, **glibc)
    assert (done.stdout, done.stderr) == ("8907 5110 5110\n", "")


@pytest.mark.parametrize("level", ["", "8"])
def test_activate_reaches_a_bundled_front_and_no_other_library(tmp_path, plugins, level):
    put_python_package(tmp_path)
    script = f"import cudnnshim; cudnnshim.activate({level}); {VERSIONS}"
    options = {"CUDNNSHIM_PATH": NEW, "PYTHONPATH": tmp_path}
    done = run(venv(tmp_path / "venv"), "-c", script, *plugins, **options)
    assert (done.stdout, done.stderr) == ("8907 8907 5110 5110\n", "")


@pytest.mark.releases
def test_activate_gives_the_name_of_nvidias_bundled_front_to_the_shim(tmp_path):
    (front,) = real("ctranslate2").glob("libcudnn-*")
    put_python_package(tmp_path)
    script = f"import cudnnshim; cudnnshim.activate(); {VERSIONS}"
    client = client_of(front, tmp_path / "client.so")
    done = run(venv(tmp_path / "v"), "-c", script, client, CUDNNSHIM_PATH=NEW, PYTHONPATH=tmp_path)
    assert (done.stdout, done.stderr) == ("8907\n", "")


def with_link_name(folder):
    (link_copy(NEW, folder) / "libcudnn.so").unlink(missing_ok=True)
    (folder / "libcudnn.so").symlink_to("libcudnn.so.9")
    return folder


@pytest.mark.parametrize("name", ["find_library('cud' + 'nn')", "'libcud' + 'nn.so'"])
def test_a_script_finds_the_major_that_it_finds_alone(tmp_path, glibc, name):
    script = "import ctypes; from ctypes.util import find_library\n"
    script += f"print(ctypes.CDLL({name}).cudnnGetVersion())"
    path = [with_link_name(tmp_path / "lib")]
    done = tool("run", "--trace", "--", venv(tmp_path / "venv"), "-c", script, path=path, **glibc)
    assert (done.stdout, "cudnnGetVersion() -> 92000" in done.stderr) == ("92000\n", True)


def test_a_script_beside_a_framework_keeps_its_own_major(tmp_path):
    python, client, _ = paddle_in(tmp_path / "venv")
    script = f"import ctypes; ctypes.CDLL('{client}')\n"
    script += "print(ctypes.CDLL('libcudnn.so').cudnnGetVersion())"
    done = tool("run", "--", python, "-c", script, path=[with_link_name(tmp_path / "lib")])
    assert done.stdout == "92000\n"
