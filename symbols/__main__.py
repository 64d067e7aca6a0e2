"""The registry's commands. Run `python3 -m symbols --help` in the project's root."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from .emit.compatibility import compatibility_page
from .emit.entries import Entries
from .emit.exports import forwarding_definition, library_source, module_definition, version_script
from .emit.headers import cmake_files, level_headers, shim_header
from .emit.internal import internal_files
from .emit.testing import testing_files
from .plan import Planner
from .registry import DATA, Registry, RegistryError


def _under(folder: str, files: dict[str, str]) -> dict[str, str]:
    return {f"{folder}/{name}": text for name, text in files.items()}


def generate(registry: Registry, out: Path) -> None:
    libraries = Planner(registry).libraries()
    entries = Entries(registry)
    files = _under("registry", internal_files(registry, entries, libraries))
    files |= _under("testing", testing_files(registry, entries))
    for library in libraries:
        files[f"{library.key}/exports.cpp"] = library_source(registry, entries, library)
        files[f"{library.key}/exports.map"] = version_script(library)
        files[f"{library.key}/exports.def"] = module_definition(library)
        if library.level == 8:
            files["v8/parts.def"] = forwarding_definition(library, "cudnn_ops_infer64_8")
        if library.extended:
            files["include/cudnnshim.h"] = shim_header(registry, library)
        else:
            headers = level_headers(registry, library.level)
            files |= _under(f"{library.key}/include", headers)
            files |= _under(f"{library.key}/cmake", cmake_files(headers))
    for name, text in files.items():
        path = out / name
        # An untouched file is not compiled again.
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


def import_release(registry: Registry, include: Path) -> None:
    # Imported here, so that building needs no third-party package.
    from .header_reader import read_headers

    release = read_headers(include)
    added = release.functions.keys() - registry.api(release.version[0]).functions.keys()
    registry.take_release(release)
    registry.save()
    print(f"imported cuDNN {'.'.join(map(str, release.version))}: {len(added)} new functions")
    Planner(registry).libraries()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m symbols")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of the registry")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("generate", help="write the generated code").add_argument("out", type=Path)
    commands.add_parser("import", help="take in a cuDNN release").add_argument(
        "include", type=Path, help="the folder that holds its cudnn.h"
    )
    commands.add_parser("compatibility", help="print docs/compatibility.md")
    options = parser.parse_args()
    try:
        registry = Registry.load(options.data)
        if options.command == "generate":
            generate(registry, options.out)
        elif options.command == "import":
            import_release(registry, options.include)
        else:
            print(compatibility_page(registry, Planner(registry).libraries()), end="")
    except RegistryError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
