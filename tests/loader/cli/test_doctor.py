"""`cudnnshim doctor` names the cause of each broken layout, and chooses as the library does."""

import json

import pytest
from harness import (
    BUILD,
    MINGW,
    NVML,
    PACKAGES,
    ROOT,
    TOOL,
    answers,
    backend_folders,
    broken_install,
    build_client,
    calls,
    joined,
    library,
    link_copy,
    real,
    run,
    shim,
    tool,
    venv,
    windows,
    windows_tool,
)
from mock_gpu import DRIVER

OLD, NEW, EIGHT = (real(name) / "lib" for name in ("9.2", "9.20", 8))


def doctor(*words, run_tool=tool, **options):
    # Otherwise a checkout in the home folder would be printed with "~".
    done = run_tool("doctor", "--json", *words, **{"HOME": "/nonexistent"} | options)
    report = json.loads(done.stdout)
    assert (report["schema"], done.returncode) == (1, 0 if report["healthy"] else 1)
    assert report["healthy"] == (report["verdict"] != "fails")
    return report


def on_gpu(gpus, cuda, *words, path=(), **options):
    return doctor(*words, path=[*path, NVML], FAKE_GPUS=gpus, FAKE_CUDA=cuda, **options)


def finding(report, severity, cause):
    (match,) = (each for each in report["findings"] if cause in each["cause"])
    assert match["severity"] == severity
    return match["fix"]


def chosen(report, index=0):
    return report["choices"][index]["installs"][0]["folder"]


@pytest.mark.releases
def test_a_healthy_report_fits_a_screen_and_hides_the_home_folder(cublas):
    options = {"path": [cublas], "CUDNNSHIM_PATH": joined(OLD, EIGHT), "HOME": real(8).parent}
    done = tool("doctor", **options)
    assert (done.returncode, done.stderr) == (0, "")
    chosen = "* 9.2.1 for CUDA 11, GPUs 5.0 to 9.0, complete: ~/9.2/lib (CUDNNSHIM_PATH)"
    start = ["Healthy. A complete cuDNN is installed.", "note: no NVIDIA GPU or driver was found"]
    assert done.stdout.splitlines() == [start[0], chosen, start[1]]
    long = tool("doctor", "--verbose", **options).stdout.splitlines()
    assert "Variable: CUDNNSHIM_PATH=~/9.2:~/8" in [line.replace("/lib", "") for line in long]
    assert [line for line in long if not line.startswith(("System: ", "Variable: "))] == [
        *start,
        "What cudnnshim would choose for a program built for cuDNN 9:",
        chosen,
        "    chosen: it is not too old for the program",
        "  8.9.7 for CUDA 12, GPUs 5.0 to 9.0, complete: ~/8/lib (CUDNNSHIM_PATH)",
        "    not chosen: the chosen one is not too old for the program",
        "  Test: it loads",
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "no command was given"),
        (("doctr",), "doctr is not a command"),
        (("doctor", "/no/such/thing"), "there is no file or folder /no/such/thing"),
        (("doctor", ROOT / "README.md"), "is not a program, library or Python script"),
        (("doctor", "--gpu", "RTX 3090"), "compute capability such as 8.6"),
        (("doctor", "--driver", "535.104"), "the CUDA version that nvidia-smi shows"),
        (("doctor", "--"), "put a command after"),
        (("doctor", "--", "/no/such/thing"), "cannot run /no/such/thing"),
        (("doctor", "--inspect-only", "--", "true"), "no --inspect-only"),
        (("doctor", "--timeout", "0"), "--timeout"),
        (("run", "true"), "-- COMMAND"),
        (("run", "--trace=xml", "--", "true"), "xml"),
        (("run", "--level", "3", "--", "true"), "--level"),
        (("install", "--dry-run", ROOT / "docs"), "is not a Python environment"),
        (("fix", "--dry-run", ".", "--", "true"), "goes with no target"),
    ],
)
def test_wrong_usage_exits_with_2(words, cause):
    done = tool(*words)
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.releases
@pytest.mark.parametrize("name", [7, 8, "9.2", "9-jit", 9])
def test_a_complete_folder_passes_whatever_the_machine_lacks(name):
    report = on_gpu("21", 8000, f' "{real(name)}/" ')
    assert (report["healthy"], report["choices"][0]["confirmed"]) == (True, "it loads")
    assert finding(report, "note", "but this GPU has 2.1") == ""
    lacks_cublas = any("needs libcublasLt" in each["cause"] for each in report["findings"])
    assert lacks_cublas == (name in (8, "9.2", 9))


@pytest.mark.releases
@pytest.mark.parametrize(
    ("part", "fault", "cause"),
    [
        ("adv", "missing", "it is missing"),
        ("adv", "damaged", "it is truncated"),
        ("adv", "of another release", "it is from cuDNN 9.2.1"),
        ("cnn", "of another release", "it is from another release"),
        ("engines_runtime_compiled", "of another release", "which cannot be used"),
    ],
)
def test_a_bad_part_is_named(tmp_path, part, fault, cause):
    file = broken_install(tmp_path, part, fault)
    report = doctor(file.parent)
    assert finding(report, "problem", cause) == finding(report, "problem", str(file))
    assert finding(report, "problem", cause).endswith('"nvidia-cudnn-cu13==9.20.0.*"')


@pytest.mark.releases
def test_an_8_off_the_search_path(tmp_path, cublas):
    program = build_client(tmp_path / "my app", 8)
    report = doctor(program, path=[cublas], CUDNN_PATH=real(8))
    fix = f"{TOOL} install '{program}'"
    assert finding(report, "problem", "cuDNN 8 (libcudnn.so.8)") == fix
    report = doctor(path=[cublas], CUDNN_PATH=real(8))
    assert finding(report, "note", f"{EIGHT} is not on LD_LIBRARY_PATH")


@pytest.mark.parametrize(
    "stray", ["libcudnn_graph.so.9", "libcudnn_cnn.so.9.20.0", "libcudnn_engines_tensor_ir.so.9"]
)
def test_a_part_of_another_install_on_the_search_path(tmp_path, cublas, stray):
    library(tmp_path / stray)
    report = doctor(path=[tmp_path, cublas], CUDNNSHIM_PATH=NEW)
    assert finding(report, "note", f"{tmp_path / stray} belongs to another cuDNN installation")


@pytest.mark.releases
def test_an_incomplete_install_first_and_a_complete_one_later(tmp_path, cublas):
    incomplete = broken_install(tmp_path, "heuristic", "missing").parent
    path = [incomplete, OLD, cublas]
    report = doctor(build_client(tmp_path / "app", 9), path=path)
    assert {chosen(report)} == set(map(str, backend_folders(calls(shim(9), "finalize", path=path))))
    (passed,) = (
        each for each in report["choices"][0]["installs"] if each["folder"] == str(incomplete)
    )
    assert passed["faults"] == ["libcudnn_heuristic.so.9: it is missing"]
    assert finding(
        report, "problem", f"at {incomplete}/libcudnn.so.9, which has files from two releases"
    )


@pytest.mark.releases
def test_real_cudnn_fails_where_the_doctor_says_that_it_may(tmp_path, cublas):
    mixed = [NEW, real(9) / "lib", cublas]  # 9.20 takes an engine that it lacks from any other.
    assert answers(calls(NEW / "libcudnn.so.9", "finalize", path=mixed))["finalize"] == "1002"
    report = doctor(build_client(tmp_path / "nine", 9), path=mixed)
    assert finding(report, "problem", "libcudnn_engines_tensor_ir.so.9")

    program = build_client(tmp_path / "eight", 8, f"-Wl,-rpath,{real('8-conda')}/lib")
    assert "Could not load library" in run(program, check=False).stderr
    assert doctor(program, path=[cublas])["verdict"] == "unknown"
    assert doctor("--", program, path=[cublas])["verdict"] == "fails"


def test_impostors_are_named(tmp_path):
    contents = {"it is empty": b"", "it is a copy of cudnnshim": shim(9).read_bytes()}
    contents["it is not the main library"] = (NVML / "libnvidia-ml.so.1").read_bytes()
    for reason, content in contents.items():
        (tmp_path / "libcudnn.so.9").write_bytes(content)
        assert finding(doctor(tmp_path), "problem", reason).endswith('"nvidia-cudnn-cu12>=9.16"')


def test_a_missing_cublas(tmp_path):
    only_13 = library(tmp_path / "libcublasLt.so.13").parent
    report = doctor(path=[only_13], CUDNNSHIM_PATH=real(9))
    assert finding(report, "problem", "needs libcublasLt.so.12").endswith(" nvidia-cublas-cu12")


@pytest.mark.releases
def test_a_pascal_card_gets_the_older_install(cublas):
    report = on_gpu("61", 13000, "--no-gpu-test", path=[NEW, OLD, cublas])
    assert (report["healthy"], chosen(report)) == (True, str(OLD))
    assert report["machine"]["gpus"] == [{"name": "Fake GPU", "capability": "6.1"}]
    assert (
        report["choices"][0]["installs"][1]["reason"]
        == "the chosen one can run on this GPU and driver"
    )


@pytest.mark.parametrize(
    ("gpu", "cuda", "pip", "conda"),
    [
        ("37", 11040, '"nvidia-cudnn-cu11<8.8"', '"cudnn<8.8" "cuda-version=11"'),
        (
            "61,86",
            13000,
            '"nvidia-cudnn-cu12>=8.9.3,<9.8"',
            '"cudnn>=8.9.3,<9.8" "cuda-version=12"',
        ),
        ("86", 11080, '"nvidia-cudnn-cu11<9.8"', '"cudnn<9.8" "cuda-version=11"'),
        ("120", 13010, '"nvidia-cudnn-cu13>=9.16"', '"cudnn>=9.16" "cuda-version=13"'),
        ("30", 11040, "", '"cudnn<7.7"'),
    ],
)
def test_which_cudnn_fits(gpu, cuda, pip, conda):
    fits = on_gpu(gpu, cuda, "--no-gpu-test", CUDNNSHIM_PATH=NEW)["machine"]["fits"]
    assert (fits["pip"], fits["conda"]) == (pip, conda)


@pytest.mark.releases
def test_a_kepler_card_with_only_9(cublas):
    report = on_gpu("37", 11040, path=[cublas], CUDNNSHIM_PATH=OLD)
    cause = "this GPU has 3.7. cuDNN 8.7 for CUDA 11 is the newest that works here"
    assert finding(report, "problem", cause).endswith(' "nvidia-cudnn-cu11<8.8"')


@pytest.mark.releases
def test_a_programs_level_imports_and_rpath(tmp_path, cublas):
    source = """int cudnnCreate(), cudnnGetConvolutionForwardAlgorithm(), cudnnSetBackdoor();
        int use(void) {
          return cudnnCreate() + cudnnGetConvolutionForwardAlgorithm() + cudnnSetBackdoor();
        }"""
    framework = library(tmp_path / "lib/libframework.so", source, shim(7))
    (tmp_path / "main.c").write_text("int use(void); int main(void) { return use(); }")
    rpath = f"-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib:{real(7)}/lib,-rpath-link,{shim(7).parent}"
    run("cc", "main.c", framework, rpath, "-o", "app", cwd=tmp_path)

    report = doctor(tmp_path / "app", path=[shim(7).parent, cublas], CUDNNSHIM_PATH=NEW)
    (client,) = report["clients"]
    assert client | {"refused": [text.split(":")[0] for text in client["refused"]]} == {
        "file": str(framework),
        "level": 7,
        "linking": "linked",
        "shim_in_front": False,
        "forwarded": ["cudnnCreate"],
        "adapted": ["cudnnGetConvolutionForwardAlgorithm"],
        "refused": ["cudnnSetBackdoor"],
    }
    report = doctor(tmp_path / "app", path=[shim(7).parent])
    assert finding(report, "note", "without cudnnshim. Its RPATH overrides")
    report = doctor(framework, path=[shim(7).parent, NEW, cublas])
    assert (report["healthy"], report["clients"][0]["shim_in_front"]) == (True, True)


def test_a_client_that_opens_cudnn_by_name_or_has_it_inside(tmp_path):
    by_name = library(tmp_path / "a.so", 'const char* name = "libcudnn.so.8";')
    assert [(each["level"], each["linking"]) for each in doctor(by_name)["clients"]] == [
        (8, "by_name")
    ]
    inside = library(tmp_path / "b.so", 'const char* variable = "CUDNN_LOGDEST_DBG";')
    assert finding(doctor(inside), "note", "has cuDNN linked in statically") == ""


@pytest.mark.releases
def test_a_venv_with_a_bundled_front_and_a_framework_of_another_major(tmp_path, cublas):
    python = venv(tmp_path)
    packages = tmp_path / PACKAGES
    wheel = link_copy(OLD, packages / "nvidia/cudnn/lib")
    (front,) = link_copy(real("ctranslate2"), packages / "translate.libs").iterdir()
    build_client(
        packages / "translate/core.so",
        8,
        "-shared",
        "-fPIC",
        "-Wl,-rpath,$ORIGIN/../translate.libs",
        front=front,
    )
    build_client(packages / "torch/lib/libtorch_cuda.so", 9, "-shared", "-fPIC")
    (packages / "torch/version.py").write_text(
        "__version__ = '2.4.0+cu118'\ncuda: Optional[str] = '11.8'\n"
    )
    (packages / "torch-2.4.0.dist-info").mkdir()
    (packages / "torch-2.4.0.dist-info/METADATA").write_text(
        "Requires-Dist: nvidia-cudnn-cu11 (==9.1.0.70) ; linux\n"
    )

    report = doctor(python, path=[cublas])
    assert [(each["level"], each["linking"]) for each in report["clients"]] == [
        (8, "bundled"),
        (9, "linked"),
    ]
    assert (chosen(report, 0), chosen(report, 1)) == (str(wheel), str(wheel))
    assert (
        finding(report, "problem", "needs cuDNN 8 (libcudnn_ops_infer.so.8), and you have 9.2.1")
        == f"{TOOL} install {tmp_path}"
    )
    assert (
        "PyTorch 2.4.0+cu118 was built with cuDNN 9.1.0.70 and CUDA 11.8"
        in tool("doctor", "--verbose", tmp_path).stdout
    )


@pytest.mark.parametrize(
    ("name", "facts", "expected"),
    [
        ("tensorflow_gpu-1.15.0", "cudnn_version_number = '7'", ("7.4", "10.0", 7)),
        (
            "tensorflow-2.10.1",
            "[('cuda_version', '11.2'), ('cudnn_version', '8')]",
            ("8.1", "11.2", 8),
        ),
    ],
)
def test_what_a_tensorflow_was_built_with(tmp_path, name, facts, expected):
    venv(tmp_path)
    for file, text in (
        (f"{name}.dist-info/METADATA", f"Version: {name.split('-')[1]}"),
        ("tensorflow/python/platform/build_info.py", facts),
    ):
        (tmp_path / PACKAGES / file).parent.mkdir(parents=True)
        (tmp_path / PACKAGES / file).write_text(text)
    report = doctor(tmp_path)
    (framework,) = report["frameworks"]
    assert (framework["cudnn"], framework["cuda"], report["clients"][0]["level"]) == expected


CONVOLVING = """long cudnnGetVersion(void) { return 7605; }
int cudnnConvolutionForward(void* h, float* alpha, void* xd, float* x, void* wd, float* w, void* c,
                            int algo, void* space, long size, float* beta, void* yd, float* y) {
  for (int out = 0; out < 4; ++out)
    for (int tap = 0; tap < 4; ++tap)
      y[out] += *alpha * w[tap] * x[(out / 2 + tap / 2) * 3 + out % 2 + tap % 2];
  ALSO;
  return 0;
}
""" + "".join(
    f"int cudnn{name}(void) {{ return 0; }}\n"
    for name in (
        "Create",
        "CreateTensorDescriptor",
        "DestroyTensorDescriptor",
        "SetTensor4dDescriptor",
        "CreateFilterDescriptor",
        "SetFilter4dDescriptor",
        "CreateConvolutionDescriptor",
        "SetConvolution2dDescriptor",
    )
)


@pytest.mark.parametrize(
    ("also", "cause"),
    [
        ("", None),
        ("++*y", "wrong numbers"),
        ("*(int*)8 = 1", "crashed with"),
        ("for (;;)", "did not respond within 1 s"),
    ],
)
def test_the_gpu_test_on_stand_ins(tmp_path, also, cause):
    library(tmp_path / "libcudnn.so.7", CONVOLVING, f"-DALSO={also}")
    options = {"path": [DRIVER, tmp_path], "CUDNNSHIM_PATH": tmp_path}
    report = on_gpu("75", 12000, "--timeout", 1, **options)
    if cause:
        assert finding(report, "problem", cause)
        assert on_gpu("75", 12000, "--no-gpu-test", **options)["healthy"]
    else:
        assert report["choices"][0]["confirmed"] == "it loads, and convolves correctly"


@pytest.mark.windows
def test_on_windows_a_missing_or_32_bit_zlib(needs_zlib, tmp_path):
    zlib = (BUILD / "windows/stage/bin/zlibwapi.dll").read_bytes()
    (tmp_path / "zlibwapi.dll").write_bytes(zlib.replace(b"PE\0\0d\x86", b"PE\0\0L\1"))
    report = doctor(run_tool=windows_tool, path=[tmp_path, needs_zlib])
    assert finding(report, "note", "needs zlibwapi.dll, and no 64-bit one is installed")


@pytest.mark.windows
def test_on_windows_dlls_below_bin(program_files, tmp_path):
    runtime = library(
        tmp_path / "cudart64_110.dll", "int cudaFree(void) { return 0; }", compiler=MINGW
    )
    program = build_client(tmp_path / "app.exe", 9, runtime, "-Wl,-u,cudaFree", compiler=MINGW)
    folder = program_files / "NVIDIA/CUDNN/v9.29/bin"
    report = doctor(windows(program), run_tool=windows_tool, path=[folder])
    assert (chosen(report), report["choices"][0]["confirmed"]) == (
        windows(folder / "11.8"),
        "it loads",
    )
    assert "cudnnSetTensor4dDescriptor" in report["clients"][0]["forwarded"]
    assert finding(report, "problem", "cuDNN 9 (cudnn64_9.dll)")
