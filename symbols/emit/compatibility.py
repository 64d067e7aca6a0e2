"""docs/compatibility.md: what each level does with each function on each backend."""

from __future__ import annotations

from collections import Counter

from ..plan import NEWEST, Export, Library, backends_of
from ..registry import Registry, parse_levels, read_lines

WORDS = {
    "forward": "forwarded",
    "rename": "renamed",
    "adapt": "adapted",
    "own": "adapted",
    "refuse": "refused",
}

INTRODUCTION = """# Compatibility

Generated from the registry by `python3 -m symbols compatibility`.

- **Forwarded** and **renamed** calls reach the backend with the same arguments. Only the status
  is translated.
- **Adapted** calls are described in [adapters.md](adapters.md), with the cases that they refuse.
- **Refused** calls return `NOT_SUPPORTED` and log the reason once.
- **GPU** marks a function that the [GPU tests](testing.md#gpu-tests) called with success at that
  level, on cuDNN 9. Nothing was run on a GPU with a 7 or 8 backend.
"""


def _checked_on_gpu(registry: Registry) -> dict[str, set[int]]:
    checked: dict[str, set[int]] = {}

    def take(line: str) -> None:
        levels, name = line.split()
        checked[name] = parse_levels(levels)

    read_lines(registry.folder / "gpu_checked.txt", take)
    return checked


def _table(head: list[str], rows: list[list[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)]


def _title(library: Library) -> str:
    return "`-lcudnnshim`" if library.extended else f"Level {library.level}"


def _summary(libraries: list[Library]) -> list[str]:
    columns = list(dict.fromkeys(WORDS.values()))
    rows = []
    for library in libraries:
        for backend in backends_of(library.level):
            count = Counter(WORDS[e.treatments[backend].kind] for e in library.exports.values())
            rows.append([_title(library), str(backend), *(str(count[c]) for c in columns)])
    return _table(["library", "backend", *columns], rows)


def _refusals(libraries: list[Library]) -> list[str]:
    names: dict[str, set[str]] = {}
    for library in libraries:
        for name, export in library.exports.items():
            for treatment in export.treatments.values():
                if treatment.kind == "refuse":
                    names.setdefault(treatment.detail, set()).add(f"`{name}`")
    return _table(["reason", "functions"], [[r, ", ".join(sorted(n))] for r, n in names.items()])


def _section(library: Library, checked: dict[str, set[int]]) -> list[str]:
    def on_gpu(name: str) -> bool:
        return not library.extended and library.level in checked.get(name, ())

    def special(export: Export) -> bool:
        kinds = {treatment.kind for treatment in export.treatments.values()}
        return kinds != {"forward"} or (library.extended and export.declared_at != NEWEST)

    rows = [
        [f"`{name}`", *(WORDS[t.kind] for t in export.treatments.values()), "yes" * on_gpu(name)]
        for name, export in library.exports.items()
        if special(export)
    ]
    head = ["function", *(f"on {backend}" for backend in backends_of(library.level)), "GPU"]
    rest = [f"`{n}`" for n, export in library.exports.items() if not special(export) and on_gpu(n)]
    closing = "Every other function is forwarded."
    if rest:
        closing += f" Of those, these ran on a GPU: {', '.join(rest)}."
    return ["", f"## {_title(library)}", "", *_table(head, rows), "", closing]


def compatibility_page(registry: Registry, libraries: list[Library]) -> str:
    checked = _checked_on_gpu(registry)
    lines = [INTRODUCTION, *_summary(libraries), "", "## Refusals", "", *_refusals(libraries)]
    for library in libraries:
        lines += _section(library, checked)
    return "\n".join(lines) + "\n"
