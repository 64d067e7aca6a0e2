"""Checks that includes run only down the source tree, and that one layer knows the system."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each may include those after it. docs/architecture.md says what they do.
LAYERS = (
    *(f"shim/{name}/" for name in ("call", "adapters", "trace", "session", "guard", "base")),
    *(f"loader/{name}" for name in ("cli/", "python/", "load/", "survey/", "choose/", "find/")),
    *(f"loader/{name}/" for name in ("client", "places", "resolve", "formats", "os")),
    "symbols/",
)
# The shim is a library, and has no use for these.
PROGRAMS = ("loader/cli/", "loader/python/")
SYSTEM_LAYERS = ("loader/os/", "shim/guard/")
# Generated headers, by the layer that they include. The others belong to symbols/.
GENERATED = {
    "probes_source.h": "loader/cli/",
    "python_source.h": "loader/cli/",
    "registry/real.h": "shim/adapters/",
    "registry/slots.h": "shim/base/",
}
# The compiler's own, which every system has.
PORTABLE = ("cxxabi.h", "unwind.h", "spdlog/", "nlohmann/", "CLI/")


def layer_of(name: str) -> str | None:
    name = GENERATED.get(name, name.replace("registry/", "symbols/"))
    return next((layer for layer in LAYERS if name.startswith(layer)), None)


def faults_in(name: str, text: str) -> Iterator[str]:
    layer = layer_of(name)
    if layer is None:
        yield "lies in no layer"
        return
    knows_system = layer in SYSTEM_LAYERS
    if not knows_system and re.search(
        r"_(linux|windows)\.|\b(_WIN32|__linux__|is_windows)\b", name + text
    ):
        yield "is written for one system"
    for kind, header in re.findall(r'(?m)^#include ([<"])(.*)[>"]', text):
        if kind == "<":
            if "." in header and not header.startswith(PORTABLE) and not knows_system:
                yield f"includes the system's {header}"
        elif (other := layer_of(header)) is None or LAYERS.index(other) < LAYERS.index(layer):
            yield f"includes {header}, which is not below it"
        elif other in PROGRAMS and other != layer:
            yield f"includes {header}, which is a program's"


def main() -> None:
    files = sorted(f for top in ("shim", "loader") for f in Path(top).rglob("*.[ch]*"))
    faults = [
        f"{file} {fault}"
        for file in files
        if file.suffix in (".h", ".cpp")
        for fault in faults_in(file.as_posix(), file.read_text(encoding="utf-8"))
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
