"""Generated parts of the tests: fake backends, and typed calls into any cuDNN-shaped library."""

from __future__ import annotations

from ..plan import BACKENDS
from ..registry import Registry
from .entries import Entries


def _fake_backend(registry: Registry, entries: Entries, major: int) -> str:
    bodies = "".join(
        f"FAKE_EXPORT {f} {{\n"
        f"  return fake::receive<fn::{entries.name_of(f)}>({f.arguments});\n}}\n"
        for f in (entries.functions[entries.name_of(f)] for f in registry.exports(major).values())
    )
    return f'#include "tests/stand_ins/receive.h"\n\nusing namespace cudnnshim;\n\n{bodies}'


def testing_files(registry: Registry, entries: Entries) -> dict[str, str]:
    return {
        **{f"fake{major}.cpp": _fake_backend(registry, entries, major) for major in BACKENDS},
        "entries.inc": "".join(f"ENTRY({entry})\n" for entry in entries.functions),
    }
