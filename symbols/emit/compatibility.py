"""docs/compatibility.md: what each level does with each function on each backend."""

from __future__ import annotations

from collections import Counter

from ..coverage import Coverage, read_coverage
from ..plan import NEWEST, Export, Library, backends_of
from ..registry import Registry

WORDS = {
    "forward": "forwarded",
    "rename": "renamed",
    "adapt": "adapted",
    "own": "adapted",
    "refuse": "refused",
}

INTRODUCTION = """# Compatibility

Generated from the registry by `python3 -m symbols compatibility`.

- **Forwarded** and **renamed** calls reach your cuDNN with the same arguments. Only the status
  is translated.
- **Adapted** calls are described in [adapters.md](adapters.md), with the cases that they refuse.
- **Refused** calls return `NOT_SUPPORTED` and log the reason once.
- **GPU** marks a function that was called in a case of the [selftest](selftest.md) that passed
  for such a program, on a GPU with cuDNN 9. Nothing was run on a GPU with cuDNN 7 or 8.
- **CPU stand-in** marks the same on the [stand-in](testing.md#the-cpu-stand-in) for cuDNN 9, which
  says nothing about a GPU.
"""

# The columns, and the devices of the selftest's reports.
DEVICES = {"GPU": "gpu", "CPU stand-in": "cpu_stand_in"}


def _table(head: list[str], rows: list[list[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)]


def _title(library: Library) -> str:
    return "`-lcudnnshim`" if library.extended else f"Built for cuDNN {library.level}"


def _summary(libraries: list[Library]) -> list[str]:
    columns = list(dict.fromkeys(WORDS.values()))
    rows = []
    for library in libraries:
        for backend in backends_of(library.level):
            count = Counter(WORDS[e.treatments[backend].kind] for e in library.exports.values())
            rows.append([_title(library), str(backend), *(str(count[c]) for c in columns)])
    return _table(["program", "on cuDNN", *columns], rows)


def _refusals(libraries: list[Library]) -> list[str]:
    names: dict[str, set[str]] = {}
    for library in libraries:
        for name, export in library.exports.items():
            for treatment in export.treatments.values():
                if treatment.kind == "refuse":
                    names.setdefault(treatment.detail, set()).add(f"`{name}`")
    return _table(["reason", "functions"], [[r, ", ".join(sorted(n))] for r, n in names.items()])


def _section(library: Library, checked: dict[str, Coverage]) -> list[str]:
    def ran(name: str, column: str) -> bool:
        return not library.extended and library.level in checked[column].get(name, ())

    def special(export: Export) -> bool:
        kinds = {treatment.kind for treatment in export.treatments.values()}
        return kinds != {"forward"} or (library.extended and export.declared_at != NEWEST)

    rows = [
        [
            f"`{name}`",
            *(WORDS[t.kind] for t in export.treatments.values()),
            *("yes" * ran(name, column) for column in checked),
        ]
        for name, export in library.exports.items()
        if special(export)
    ]
    head = ["function", *(f"on {backend}" for backend in backends_of(library.level)), *checked]
    forwarded = [name for name, export in library.exports.items() if not special(export)]
    closing = "Every other function is forwarded."
    for column in checked:
        if rest := [f"`{name}`" for name in forwarded if ran(name, column)]:
            closing += f"\n\nOf those, these ran on the {column}: {', '.join(rest)}."
    return ["", f"## {_title(library)}", "", *_table(head, rows), "", closing]


def compatibility_page(registry: Registry, libraries: list[Library]) -> str:
    checked = {column: read_coverage(registry.folder, device) for column, device in DEVICES.items()}
    lines = [INTRODUCTION, *_summary(libraries), "", "## Refusals", "", *_refusals(libraries)]
    for library in libraries:
        lines += _section(library, checked)
    return "\n".join(lines) + "\n"
