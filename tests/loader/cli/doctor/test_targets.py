"""Targets as people give them, the machine's states, and what the doctor cannot see."""

import json
import shutil

import pytest
from harness import (
    BASE_PYTHON,
    BUILD,
    NVML,
    PACKAGES,
    calls,
    joined,
    library,
    mapped,
    run,
    shim,
    tool,
    venv,
    windows,
    windows_tool,
)
from mirror import programs
from stand_ins import Release, StandIns, put

KIT, NINE, OLD_NINE = StandIns(), Release(9, 6, 12, 50), Release(9, 2, 11, 50)
OPENER = 'const char* name = "libcudnn.so.9";'


def doctor(*words, run_tool=tool, **options):
    done = run_tool("doctor", "--json", *words, **options)
    report = json.loads(done.stdout)
    assert done.returncode == (report["verdict"] == "fails")
    return report


def problems(report):
    return [each for each in report["findings"] if each["severity"] == "problem"]


def put_whole(release, folder):
    KIT.put_cudnn(release, folder)
    put(KIT.companion("cublasLt", release.cuda), folder)
    return folder


@pytest.fixture(scope="module")
def opener(tmp_path_factory):
    return library(tmp_path_factory.mktemp("opener") / "libnet.so", OPENER)


@pytest.fixture(scope="module")
def project(tmp_path_factory, opener):
    root = tmp_path_factory.mktemp("projects") / "my: café"
    venv(root.with_name("env"))
    root.mkdir()
    root.with_name("env").rename(root / ".venv")
    put(opener, root / ".venv" / PACKAGES / "net")
    (root / "app.py").write_text("import net")
    launcher = root.with_name("shims") / "python"
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nexec "{root}/.venv/bin/python" "$@"\n')
    launcher.chmod(0o755)
    return root


@pytest.mark.parametrize("target", [None, ".", "app.py", ".venv/bin/python", "../shims/python"])
def test_each_way_to_name_an_environment(project, target):
    active = "" if target else project / ".venv"
    report = doctor(*[target] * bool(target), cwd=project, VIRTUAL_ENV=active)
    assert (report["verdict"], report["target"]) == ("fails", str(project / ".venv"))


@pytest.mark.parametrize(
    "python", ['"{}/.venv/bin/python"', """"$(dirname -- "$(realpath -- "$0")")"/'python'"""]
)
def test_a_console_script_that_starts_as_a_shell_script(project, python):
    script = project / ".venv/bin/train"
    quotes = "'" * 3
    script.write_text(
        f'#!/bin/sh\n{quotes}exec\' {python.format(project)} "$0" "$@"\n\' {quotes}\n'
    )
    assert doctor(script)["target"] == str(project / ".venv")


@pytest.mark.parametrize("name", ["pythonic-renderer", "python3"])
def test_a_program_is_not_started_for_its_name(tmp_path, name):
    source = 'int creat(); const char* n = "libcudnn.so.9"; int main() { creat("ran", 0); }'
    (tmp_path / "main.c").write_text(source)
    run("cc", "main.c", "-o", name, cwd=tmp_path)
    assert doctor(tmp_path / name, cwd=tmp_path)["clients"][0]["level"] == 9
    assert not (tmp_path / "ran").exists()


def test_an_application_that_ships_a_python_is_still_an_application(tmp_path, opener):
    (tmp_path / PACKAGES).mkdir(parents=True)
    client = put(opener, tmp_path / "plugins")
    assert [each["file"] for each in doctor(tmp_path)["clients"]] == [str(client)]


def test_the_long_report_has_the_tree_and_each_rule(tmp_path):
    put_whole(NINE, tmp_path / "own")
    runtime = put(KIT.companion("cudart", 12), tmp_path / "path")
    links = ("-Wl,--no-as-needed,--enable-new-dtags,-rpath,$ORIGIN/own", runtime, KIT.front(NINE))
    client = library(tmp_path / "net.so", "", *links, KIT.companion("cufft", 12))
    said = tool("doctor", "--verbose", client, path=[runtime.parent]).stdout
    for line in (
        f"    libcudart.so.12 => {runtime} [LD_LIBRARY_PATH]",
        f"    libcudnn.so.9 => {tmp_path}/own/libcudnn.so.9 [RUNPATH]",
        f"      libcudnn_graph.so.9 (opened) => {tmp_path}/own/libcudnn_graph.so.9 [RUNPATH]",
        "    libcufft.so.11 => not found",
    ):
        assert line in said.splitlines()


def test_a_cudnn_in_a_folder_with_a_colon_is_tried(tmp_path):
    report = doctor(put_whole(NINE, tmp_path / "a:b"))
    assert (report["verdict"], report["choices"][0]["confirmed"]) == ("works", "it loads")


@pytest.mark.parametrize(
    ("file", "text", "is_read"),
    [
        ("a.pth", "{}", True),
        ("__editable___net_finder.py", "MAPPING: dict[str, str] = {{'net': '{}'}}", True),
        ("a.pth", "import sys; sys.path.append('{}')", False),
    ],
)
def test_only_the_interpreter_knows_what_code_adds(tmp_path, opener, file, text, is_read):
    python = venv(tmp_path / "env")
    (tmp_path / "env" / PACKAGES / file).write_text(
        text.format(put(opener, tmp_path / "src").parent)
    )
    assert doctor(python)["verdict"] == "fails"
    assert doctor("--inspect-only", python)["verdict"] == ("fails" if is_read else "unknown")


def test_the_user_site(tmp_path, opener):
    python = venv(tmp_path / "env", "--system-site-packages")
    client = put(opener, tmp_path / "user" / PACKAGES / "net")
    report = doctor(python, PYTHONUSERBASE=tmp_path / "user")
    assert str(client) in [each["file"] for each in report["clients"]]


def test_many_files_with_one_cause_are_one_finding_and_uv_needs_no_pip(tmp_path, opener):
    python = venv(tmp_path)
    for number in range(12):
        put(opener, tmp_path / PACKAGES / f"net{number}")
    (problem,) = problems(
        doctor("--gpu", "sm_61", "--driver", "11.8", tmp_path, PATH=programs("uv"))
    )
    assert "and 9 more need cuDNN 9 (libcudnn.so.9)" in problem["cause"]
    assert problem["fix"].startswith(
        f'uv pip install --python {python}3 "nvidia-cudnn-cu11>=9.0,<9.8" &&'
    )
    healthy = tool("doctor", tmp_path, path=[put_whole(NINE, tmp_path / "cudnn")]).stdout
    assert healthy.startswith("Healthy.")
    assert len(healthy.splitlines()) <= 10


@pytest.mark.parametrize(
    ("cuda", "nvml", "variables", "severity", "cause"),
    [
        (None, None, {}, "note", "no NVIDIA GPU or driver"),
        (0, None, {}, "note", "but its NVML library does not"),
        (None, 0, {}, "problem", "the driver's libcuda.so.1 was not found"),
        (803, 18, {}, "problem", "until you reboot"),
        (34, 0, {}, "problem", "is the CUDA Toolkit's stub"),
        (0, 0, {"CUDA_VISIBLE_DEVICES": "-1"}, "note", "hides every GPU"),
        (None, 0, {"CUDA_VISIBLE_DEVICES": "GPU-37"}, "problem", "this GPU has 3.7"),
    ],
)
def test_the_states_of_a_machine(tmp_path, opener, cuda, nvml, variables, severity, cause):
    path = [put_whole(NINE, tmp_path), *[NVML] * (nvml is not None)]
    if cuda is not None:
        put(KIT.driver(cuda), tmp_path)
    # The stand-in cannot convolve, which a driver that works would have it do.
    words = ["--no-gpu-test"] * (cuda == 0)
    machine = {"FAKE_GPUS": "86,37", "FAKE_CUDA": 12040, "FAKE_NVML_STATUS": nvml, **variables}
    findings = doctor(*words, opener, path=path, **machine)["findings"]
    assert [each["severity"] for each in findings if cause in each["cause"]] == [severity]


def tensorflow(packages, version, pin):
    record = packages / f"tensorflow-{version}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Version: {version}\n{pin}")
    return packages / "tensorflow/libtensorflow_framework.so"


def test_tensorflow_1_5_is_told_the_one_minor_that_it_takes(tmp_path):
    python = venv(tmp_path)
    source = (
        "long cudnnGetVersion(void); int refuses(void) { return cudnnGetVersion() / 100 != 70; }"
    )
    client = library(tensorflow(tmp_path / PACKAGES, "1.5.0", ""), source, shim(7))
    path = joined(shim(7).parent, put_whole(NINE, tmp_path / "cudnn"))
    (problem,) = problems(doctor(python, path=[path]))
    start = f"{python} -c \"import ctypes; exit(ctypes.CDLL('{client}').refuses())\""
    for before, code in (("true", 1), (problem["fix"], 0)):
        done = run("sh", "-c", f"{before} && {start}", LD_LIBRARY_PATH=path, check=False)
        assert done.returncode == code


def test_the_loader_keeps_to_what_jax_accepts(tmp_path):
    plugin = tmp_path / "site-packages/jax_plugins/xla_cuda12/xla_cuda_plugin.so"
    plugin.parent.mkdir(parents=True)
    shutil.copy(BUILD / "linux/tests/calls", plugin)
    record = tmp_path / "site-packages/jax_cuda12_plugin-0.5.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Requires-Dist: nvidia-cudnn-cu12<10.0,>=9.5")
    old, new = put_whole(OLD_NINE, tmp_path / "old"), put_whole(NINE, tmp_path / "new")
    words = (shim(9), "cudnnGetVersion")
    for done, folder in (
        (calls(*words, path=[old, new]), old),
        (run(plugin, *words, LD_LIBRARY_PATH=joined(old, new)), new),
    ):
        assert {file.parent for file in mapped(done, "cudnn_graph")} == {folder}


def test_a_runpath_as_long_as_tensorflows(tmp_path):
    put_whole(NINE, tmp_path / "lib")
    folders = joined(*(f"$ORIGIN/none/{number}" for number in range(1500)), "$ORIGIN/lib")
    client = library(tmp_path / "a.so", OPENER, f"-Wl,-rpath,{folders}")
    assert doctor(client)["verdict"] == "works"


def test_what_cannot_be_read_is_named(tmp_path, opener):
    put(opener, tmp_path / "app")
    (tmp_path / "app/cut.so").write_bytes(opener.read_bytes()[:2000])
    report = doctor(tmp_path / "app", path=[put_whole(NINE, tmp_path / "cudnn")])
    assert (report["verdict"], report["healthy"]) == ("unknown", True)
    assert ["cut.so" in each["cause"] for each in report["findings"] if each["unseen"]] == [True]


@pytest.mark.parametrize(
    ("has_cudnn", "code", "verdict"),
    [(False, 0, "fails"), (True, 0, "works"), (True, 3, "unknown")],
)
def test_a_watched_script_whose_client_is_gone_at_its_end(tmp_path, has_cudnn, code, verdict):
    client = library(tmp_path / "unpacked.so", "", "-Wl,--no-as-needed", KIT.front(NINE))
    path = put_whole(NINE, tmp_path / "cudnn") if has_cudnn else ""
    load = f"{BASE_PYTHON} -c \"import ctypes; ctypes.CDLL('{client}')\""
    script = f"echo its own; LD_LIBRARY_PATH={path} {load}; rm {client}; exit {code}"
    report = doctor("--", "sh", "-c", script)
    assert (report["verdict"], report["clients"][0]["file"]) == (verdict, str(client))


@pytest.mark.windows
def test_on_windows_a_client_below_a_path_of_over_260_characters(tmp_path):
    kit = StandIns(is_windows=True)
    (tmp_path / "python_embeded/Lib/site-packages").mkdir(parents=True)
    (tmp_path / "python_embeded/python.exe").touch()
    folder = tmp_path.joinpath("python_embeded/Lib/site-packages", *["a long name é" * 3] * 8)
    put(
        kit.build("net.pyd", "-DCLIENT=9", "-DOLDEST=0", "-DWIDE", kit.companion("cudart", 12)),
        folder,
    )
    report = doctor(windows(tmp_path), run_tool=windows_tool)
    assert [each["file"] for each in report["clients"]] == [windows(folder / "net.pyd")]
    assert "cuDNN 9 (cudnn64_9.dll)" in problems(report)[0]["cause"]
