"""`cudnnshim replay` on the CPU stand-in."""

import shutil

from harness import CPU_CUDNN, CPU_DRIVER, real, tool


def replay(*words, **variables):
    usual = {"CUDNNSHIM_PATH": CPU_CUDNN, "CPU_CUDNN_GRAPHS": 1}
    return tool("replay", *words, path=[CPU_DRIVER], **usual | variables)


def stand_in(folder, release, fault=None, version=None):
    """A copy with settings of its own."""
    shutil.copytree(CPU_CUDNN, folder, symlinks=True)
    settings = {"REAL": real(release) / "lib", "FAULT": fault, "VERSION": version}
    for name, value in settings.items():
        (folder / f"CPU_CUDNN_{name}").write_text(str(value or ""))
    return folder


def results(report):
    """For each cuDNN, those of all calls."""
    columns = range(len(report["cudnn"]))
    return [[call["on"][i]["result"] for call in report["calls"]] for i in columns]
