"""Generated parts of the tests: fake backends, and typed calls into any cuDNN-shaped library."""

from __future__ import annotations

from ..plan import BACKENDS, Library
from ..registry import Registry
from .entries import Entries


def _fake_backend(registry: Registry, entries: Entries, major: int) -> str:
    bodies = "".join(
        f"FAKE_EXPORT {f} {{\n"
        f"  return fake::receive<fn::{entries.name_of(f)}>({f.arguments});\n}}\n"
        for f in (entries.functions[entries.name_of(f)] for f in registry.exports(major).values())
    )
    return f'#include "tests/fake/receive.h"\n\nusing namespace cudnnshim;\n\n{bodies}'


def _plan_rows(entries: Entries, libraries: list[Library]) -> str:
    return "".join(
        f'{{"{library.key}", {backend}, fn::{entries.name_of(export.function)}::info.id, '
        f'"{treatment.kind}", "{treatment.detail}"}},\n'
        for library in libraries
        for export in library.exports.values()
        for backend, treatment in export.treatments.items()
    )


def testing_files(registry: Registry, entries: Entries, libraries: list[Library]) -> dict[str, str]:
    return {
        **{f"fake{major}.cpp": _fake_backend(registry, entries, major) for major in BACKENDS},
        "entries.inc": "".join(f"ENTRY({entry})\n" for entry in entries.functions),
        "plan.inc": _plan_rows(entries, libraries),
    }
