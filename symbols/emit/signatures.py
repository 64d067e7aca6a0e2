"""The tables from which arguments are shown: a row for each parameter of each function."""

from __future__ import annotations

from ..meanings import Getter, Meaning, Meanings, Value
from .entries import Entries


class _Tables:
    def __init__(self, meanings: Meanings) -> None:
        # A ValueInfo's `type` is an index into one of these.
        self.types: dict[str, list[str]] = {"descriptor": list(meanings.getters), "structure": []}
        self.parameters: list[str] = []

    def value(self, value: Value) -> str:
        if (types := self.types.get(value.kind)) is not None:
            if value.detail not in types:
                types.append(value.detail)
            return f"{{Kind::{value.kind}, nullptr, {types.index(value.detail)}}}"
        names = f"&names_of<{value.detail}>" if value.detail else "nullptr"
        return f"{{Kind::{value.kind}, {names}}}"

    def add_parameters(self, parameters: dict[str, Meaning]) -> str:
        """Returns their span."""
        span = f"{{parameters + {len(self.parameters)}, {len(parameters)}}}"
        for name, m in parameters.items():
            counts = (
                f"{{{c.argument}, Count::Measure::{c.measure}, {c.number}}}" for c in m.counts
            )
            self.parameters.append(
                f'  {{{{"{name}", {len(name)}}}, {self.value(m.value)}, Passing::{m.passing}, '
                f"{str(m.is_output).lower()}, {str(m.is_length).lower()}, {m.typed_by}, "
                f"{{{{{', '.join(counts)}}}}}, {{Filling::By::{m.filling[0]}, {m.filling[1]}}}}},"
            )
        return span


def _getter(getter: Getter) -> str:
    backends = sum(1 << major for major in getter.backends)
    return (
        f"  {{fn::{getter.function}::info.id, {backends:#x}, {getter.dimensions}, "
        f"{getter.held_at}, {str(getter.is_shape).lower()}, {str(getter.otherwise).lower()}}},"
    )


def _array(element: str, name: str, rows: list[str]) -> list[str]:
    return [f"static constexpr {element} {name}[] = {{", *rows, "};"]


def signature_lines(meanings: Meanings, entries: Entries) -> list[str]:
    tables = _Tables(meanings)
    signatures = [
        f'  {{"{f.name}", {tables.value(meanings.result_of(f).value)}, '
        f"{tables.add_parameters({p.name: meanings.of(f, p) for p in f.parameters})}}},"
        for f in entries.functions.values()
    ]
    structures = [
        f"  {tables.add_parameters(meanings.fields_of(name))},"
        for name in tables.types["structure"]
    ]
    getters: list[str] = []
    descriptors = []
    for each in meanings.getters.values():
        descriptors.append(f"  {{getters + {len(getters)}, {len(each)}}},")
        getters += map(_getter, each)
    return [
        "template <class Enum> static EnumInfo names_of() { return enum_info(Enum{}); }",
        *_array("ParameterInfo", "parameters", tables.parameters),
        *_array("Signature", "signatures", signatures),
        *_array("std::span<const ParameterInfo>", "structures", structures),
        *_array("Getter", "getters", getters),
        *_array("std::span<const Getter>", "descriptors", descriptors),
        "std::span<const Signature> all_signatures() { return signatures; }",
        "std::span<const Getter> getters_of(const ValueInfo& v) { return descriptors[v.type]; }",
        "std::span<const ParameterInfo> fields_of(const ValueInfo& v) {",
        "  return structures[v.type];\n}",
        "ValueInfo element_info(int attribute_type) {\n  switch (attribute_type) {",
        *(f"    case {name}: return {tables.value(v)};" for name, v in meanings.elements.items()),
        "    default: return {};\n  }\n}",
    ]
