"""The tables from which arguments are shown: a row for each parameter of each function."""

from __future__ import annotations

from ..meanings import Meaning, Meanings, Value
from .entries import Entries


def _value(value: Value) -> str:
    if value.kind == "descriptor":
        return f"{{Kind::descriptor, nullptr, fn::{value.detail}::info.id, {value.requested}}}"
    names = f"&names_of<{value.detail}>" if value.detail else "nullptr"
    return f"{{Kind::{value.kind}, {names}}}"


def _parameter(name: str, meaning: Meaning) -> str:
    first, second = (*meaning.counts, -1, -1)[:2]
    return (
        f'{{"{name}", {_value(meaning.value)}, Passing::{meaning.passing}, '
        f"{str(meaning.is_output).lower()}, {{{first}, {second}}}}}"
    )


def signature_lines(meanings: Meanings, entries: Entries) -> list[str]:
    parameters: list[str] = []
    signatures = []
    for f in entries.functions.values():
        span = f"{{parameters + {len(parameters)}, {len(f.parameters)}}}"
        signatures.append(f'  {{"{f.name}", {_value(meanings.result_of(f).value)}, {span}}},')
        parameters += [f"  {_parameter(p.name, meanings.of(f, p))}," for p in f.parameters]
    elements = [f"    case {name}: return {_value(v)};" for name, v in meanings.elements.items()]
    return [
        "template <class Enum> static EnumInfo names_of() { return enum_info(Enum{}); }",
        "static constexpr ParameterInfo parameters[] = {",
        *parameters,
        "};",
        "static constexpr Signature signatures[] = {",
        *signatures,
        "};",
        "std::span<const Signature> all_signatures() { return signatures; }",
        "ValueInfo element_info(int attribute_type) {\n  switch (attribute_type) {",
        *elements,
        "    default: return {};\n  }\n}",
    ]
