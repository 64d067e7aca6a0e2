"""activate() gives each client what it lacks, when Python comes to it."""

import pytest
from harness import (
    PACKAGES,
    answers,
    backend_folders,
    build_client,
    healthy,
    library,
    link_copy,
    mapped,
    real,
    run,
    venv,
)
from serving import NEW, calling, cublas_in, opens, paddle_in, put_python_package, source

SHOW = """with open('/proc/self/maps') as maps:
    for line in maps: print('mapped=' + line[line.find('/'):], end='')"""


@pytest.fixture(scope="module")
def activated(tmp_path_factory):
    """Runs a script after activate(), with the package laid out as in the wheel."""
    folder = tmp_path_factory.mktemp("package")
    put_python_package(folder)

    def start(python, script, **options):
        first = "import ctypes, cudnnshim; cudnnshim.activate()\n"
        done = run(python, "-W", "error", "-c", first + script, PYTHONPATH=folder, **options)
        assert done.stderr == ""
        return done

    return start


def test_an_extension_gets_its_companions_only_when_it_is_imported(activated, tmp_path):
    python, packages = venv(tmp_path), tmp_path / PACKAGES
    files = cublas_in(packages / "nvidia/cublas/lib")
    middle = library(packages / "libmiddle.so", "", "-Wl,--no-as-needed", min(files))
    module = """void* PyModuleDef_Init(void*);
        static struct { void* base[5]; char* name; void* rest[7]; } made = {{(void*)1}, "core"};
        void* PyInit_core(void) { return PyModuleDef_Init(&made); }"""
    library(packages / "core.so", module, "-Wl,--no-as-needed,-rpath,$ORIGIN", middle)
    assert "libcublas.so.12" in run(python, "-c", "import core", check=False).stderr
    assert mapped(activated(python, f"import ssl\n{SHOW}"), "cublas") == set()
    assert mapped(activated(python, f"import core\n{SHOW}"), "cublas") == files


def test_names_that_are_opened_are_served_and_a_clients_own_are_kept(activated, tmp_path):
    python, wheels = venv(tmp_path), tmp_path / PACKAGES / "nvidia"
    names = ("libnvrtc.so.12", "libnvrtc-builtins.so.12.8")
    nvrtc = {library(wheels / "cuda_nvrtc/lib" / name) for name in names}
    fft, own = (library(each / "lib/libcufft.so.11") for each in (wheels / "cufft", tmp_path))
    code = source(f"{opens(names[0])}; {opens(own.name)}")
    client = library(tmp_path / "client.so", code, f"-Wl,-rpath,{own.parent}")
    done = activated(python, calling(client)[1])
    assert (mapped(done, "nvrtc"), mapped(done, "cufft")) == (nvrtc, {own})
    assert mapped(activated(python, f"ctypes.CDLL('{fft.name}')\n{SHOW}"), "cufft") == {fft}


def test_bare_names_are_answered_at_the_frameworks_majors(activated, tmp_path):
    python, client, cublas = paddle_in(tmp_path)
    files = mapped(activated(python, calling(client)[1]), "cublas")
    assert {file for file in files if file.exists()} == cublas


@pytest.mark.releases
@pytest.mark.parametrize(("level", "part", "version"), [(9, "adv", 92000), (8, "adv_infer", 8907)])
def test_a_client_of_the_parts_gets_real_ones_or_aliases(activated, tmp_path, level, part, version):
    python = venv(tmp_path)
    link_copy(NEW, tmp_path / PACKAGES / "nvidia/cudnn/lib")
    flags = ("-shared", "-fPIC", "-Wl,--no-as-needed")
    file = real(level) / f"lib/libcudnn_{part}.so.{level}"
    client = build_client(tmp_path / "client.so", level, *flags, file)
    done = activated(python, calling(client)[1])
    assert (answers(done), backend_folders(done)) == (healthy(version, level), {NEW})


@pytest.mark.releases
def test_a_bundled_front_that_is_called_itself_gets_parts(activated, tmp_path):
    (front,) = real("ctranslate2").glob("libcudnn-*")
    script = f"print(ctypes.CDLL('{front}').cudnnGetVersion())"
    assert activated(venv(tmp_path), script, CUDNN_PATH=NEW).stdout == "8907\n"
