"""Unpacks a wheel of WHEELS as pip does, notes that in LOG, and holds a DLL while HOLD exists."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

HOLDER = """import os, sys, time
with open(sys.argv[1], "rb"):
    print(flush=True)
    while os.path.exists(os.environ["HOLD"]): time.sleep(0.05)
"""

target, spec = Path(sys.argv[-2]), sys.argv[-1]
name = re.match(r"[\w-]+", spec)[0].replace("-", "_")
wheel = max(Path(os.environ["WHEELS"]).glob(f"{name}-*"))
private = Path(tempfile.mkdtemp())
zipfile.ZipFile(wheel).extractall(private / "lib")
shutil.move(private / "lib", target)
with open(os.environ["LOG"], "a", encoding="utf-8") as log:
    print(spec, private, sep="\t", file=log)
if "HOLD" in os.environ:
    command = [sys.executable, "-c", HOLDER, next(target.rglob("*.dll"))]
    subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout.readline()
