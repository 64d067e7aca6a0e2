"""The C++ that all levels share: types, enum tables, slots, backend calls and prototypes."""

from __future__ import annotations

import json
import re

from ..declarations import Function
from ..meanings import Meanings
from ..plan import BACKENDS, Library
from ..registry import LEVELS, SERVED_BY, Registry
from .entries import Entries
from .headers import enum_body
from .signatures import signature_lines
from .slots import slot_declarations, slot_definitions

COUNT = re.compile(r"_(ALGO|TYPE|MODES)_COUNTS?$")

CUDA_TYPES = [
    "using cudaStream_t = struct CUstream_st *;",
    "using cudaGraph_t = struct CUgraph_st *;",
    "enum libraryPropertyType : int { MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL };",
]


def _source(includes: list[str], namespace: str, lines: list[str]) -> str:
    head = "".join(f"#include {name}\n" for name in includes)
    return f"{head}\nnamespace {namespace} {{\n\n" + "\n".join(lines) + "\n\n}\n"


def _header(includes: list[str], namespace: str, lines: list[str]) -> str:
    return "#pragma once\n" + _source(includes, namespace, lines)


def _api(registry: Registry, entries: Entries, meanings: Meanings) -> str:
    api = registry.newest_api()
    lines = list(CUDA_TYPES)
    for name, members in api.enums.items():
        if name not in api.typedefs:
            lines += [f"enum {name} : int {enum_body(members)};", f"EnumInfo enum_info({name});"]
    lines += [f"typedef {typedef};" for typedef in api.typedefs.values()]
    lines += [f"inline constexpr auto {constant};" for constant in api.constants.values()]
    lines.append("namespace fn {")
    for number, (entry, f) in enumerate(entries.functions.items()):
        roles = " | ".join(f"bit(Role::{role})" for role in meanings.roles_of(f)) or "0"
        info = f'{{{number}, "{f.name}", {roles}}}'
        lines.append(
            f"struct {entry} {{\n  using Type = {f.spelled('')};\n"
            f"  static constexpr FunctionInfo info{info};\n}};"
        )
    return _header(["<stddef.h>", "<stdint.h>", '"symbols/info.h"'], "cudnnshim", [*lines, "}"])


def _enum_tables(registry: Registry) -> str:
    rows: dict[str, list[str]] = {}
    # The first name of a value is shown. Aliases kept for old source are the shorter ones.
    variants = sorted(registry.enumerators.variants(), key=lambda v: (v[0].value, -len(v[0].name)))
    for enumerator, levels in variants:
        # A count is no value that a program can pass or receive.
        if not COUNT.search(enumerator.name):
            mask = sum(1 << level for level in levels)
            row = f'    {{"{enumerator.name}", {enumerator.value}, {mask:#x}}},\n'
            rows.setdefault(enumerator.enum, []).append(row)
    lines = [
        f"EnumInfo enum_info({enum}) {{\n  static constexpr Enumerator all[] = {{\n"
        f"{''.join(members)}  }};\n  return EnumInfo(all);\n}}"
        for enum, members in rows.items()
        if enum not in registry.typedefs.by_name
    ]
    return _source(['"registry/api.h"'], "cudnnshim", lines)


def _adapters(entries: Entries, libraries: list[Library]) -> str:
    prototypes: dict[str, Function] = {}
    for library in libraries:
        for export in library.exports.values():
            names = [t.detail for t in export.treatments.values() if t.kind in ("adapt", "own")]
            for name in (*names, *export.watchers.values()):
                prototypes[name] = entries.functions[entries.name_of(export.function)]
    lines = [f"{function.spelled(name)};" for name, function in sorted(prototypes.items())]
    lines.append("bool hides_known_faults(bool in_graph_api);")
    return _header(['"registry/api.h"'], "cudnnshim::adapters", lines)


def _plan(entries: Entries, libraries: list[Library]) -> str:
    rows = (
        f"  {{{library.level}, {str(library.extended).lower()}, {backend}, "
        f"fn::{entries.name_of(export.function)}::info.id, "
        f"Treatment::{treatment.kind}, {json.dumps(treatment.detail)}}},"
        for library in libraries
        for export in library.exports.values()
        for backend, treatment in export.treatments.items()
    )
    table = ["static constexpr PlanRow rows[] = {", *rows, "};"]
    function = "std::span<const PlanRow> plan() { return rows; }"
    return _source(['"registry/api.h"'], "cudnnshim", [*table, function])


def _whole(literal: str) -> int:
    return int(float(literal.rstrip("UL")))


def _public_names(registry: Registry) -> str:
    masks: dict[tuple[str, str, int], int] = {}
    for level in LEVELS:
        api = registry.api(level)
        for key in (
            *((name, "function", len(f.parameters)) for name, f in api.functions.items()),
            *((name, "type", 0) for name in (*api.enums, *api.typedefs)),
            *((name, "enumerator", 0) for name in api.enumerators),
            *((name, "macro", _whole(c.value)) for name, c in api.constants.items()),
        ):
            masks[key] = masks.get(key, 0) | 1 << level
    rows = (
        f'  {{"{name}", PublicName::Kind::{kind}, {mask:#x}, {number}}},'
        for (name, kind, number), mask in sorted(masks.items())
    )
    table = ["static constexpr PublicName name_rows[] = {", *rows, "};"]
    function = "std::span<const PublicName> public_names() { return name_rows; }"
    return _source(['"symbols/info.h"'], "cudnnshim", [*table, function])


def _levels() -> str:
    def array(name: str, numbers: list[int]) -> str:
        # With a deduced type, MinGW's GCC 12 puts it in another section in some units.
        kind = f"std::array<int, {len(numbers)}>"
        return f"inline constexpr {kind} {name}{{{', '.join(map(str, numbers))}}};"

    lines = [
        array("levels", LEVELS),
        *(array(f"backends_for_{level}", SERVED_BY[level]) for level in LEVELS),
        "constexpr std::span<const int> backends_for(int level) {",
        *(f"  if (level == {level}) return backends_for_{level};" for level in LEVELS),
        "  return {};\n}",
    ]
    return _header(["<array>", "<span>"], "cudnnshim", lines)


def internal_files(
    registry: Registry, entries: Entries, libraries: list[Library]
) -> dict[str, str]:
    meanings = Meanings(registry)
    in_backends = sorted({name for major in BACKENDS for name in registry.api(major).functions})
    return {
        "api.h": _api(registry, entries, meanings),
        "levels.h": _levels(),
        "enums.cpp": _enum_tables(registry),
        "plan.cpp": _plan(entries, libraries),
        "names.cpp": _public_names(registry),
        "adapters.h": _adapters(entries, libraries),
        "real.h": _header(
            ['"shim/adapters/support/real_call.h"'],
            "cudnnshim::real",
            [f"inline constexpr BackendCall<fn::{name}> {name};" for name in in_backends],
        ),
        "signatures.cpp": _source(
            ['"registry/api.h"'], "cudnnshim", signature_lines(meanings, entries)
        ),
        "slots.h": _header(['"shim/base/slot.h"'], "cudnnshim", slot_declarations(entries)),
        "slots.cpp": _source(
            ['"registry/slots.h"', '"shim/call/dispatch.h"', '"shim/guard/fast_thunk.h"'],
            "cudnnshim",
            slot_definitions(entries),
        ),
    }
