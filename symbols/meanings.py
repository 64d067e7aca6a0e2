"""What each argument means, from its type and arguments.txt."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from .declarations import Function, Parameter, without_const
from .registry import Registry, RegistryError, parse_levels, read_lines

# The names of `Kind` in info.h.
KINDS = {
    **dict.fromkeys(("int", "int32_t", "libraryPropertyType", "cudnnAlgorithm_t"), "int32"),
    **dict.fromkeys(("unsigned int", "uint32_t"), "uint32"),
    **dict.fromkeys(("size_t", "unsigned long long"), "uint64"),
    "int64_t": "int64",
    "float": "float32",
    "double": "float64",
    "bool": "boolean",
    "char": "character",
    "cudnnFraction_t": "fraction",
    "cudnnHandle_t": "handle",
    "cudaStream_t": "stream",
    "cudaGraph_t": "address",
    "void": "nothing",
}
ARRAYS = ("array", "held", "elements", "text")
OUTPUTS = ("output", "length", "made")
MEANINGS = ("address", "input", "scale", "datum", "filled", *ARRAYS, *OUTPUTS)
# The types of the arguments that can say what type another has.
ATTRIBUTE_TYPES = ("cudnnBackendAttributeType_t",)
DATA_TYPES = ("cudnnDataType_t", "cudnnTensorDescriptor_t", "cudnnFilterDescriptor_t")
# The names of `Filling::By` in info.h, by the type of the argument that tells an output's extent.
EXTENTS = {
    "cudnnTensorDescriptor_t": "tensor",
    "cudnnFilterDescriptor_t": "filter",
    "cudnnRNNDataDescriptor_t": "rnn_data",
    "cudnnSeqDataDescriptor_t": "sequence_data",
    "cudnnTensorDescriptor_t *": "steps",
    "size_t": "bytes",
}


@dataclass(frozen=True)
class Value:
    """`detail` is the enum that names it, or the type of a descriptor or a structure."""

    kind: str
    detail: str = ""


@dataclass(frozen=True)
class Count:
    """`Count` in info.h."""

    argument: int
    measure: str
    number: int


@dataclass(frozen=True)
class Meaning:
    """`ParameterInfo` in info.h."""

    value: Value
    passing: str = "value"
    is_output: bool = False
    is_length: bool = False
    typed_by: int = -1
    counts: tuple[Count, ...] = ()
    filling: tuple[str, int] = ("nothing", -1)


@dataclass(frozen=True)
class Getter:
    function: str
    backends: set[int]
    dimensions: int = 0
    held_at: int = 0
    is_shape: bool = False
    otherwise: bool = False


@dataclass(frozen=True)
class Rule:
    functions: list[str]
    names: list[str]
    meaning: str
    counts: list[str]

    def matches(self, function: Function, parameter: Parameter) -> bool:
        return any(fnmatchcase(function.name, glob) for glob in self.functions) and any(
            fnmatchcase(parameter.name, glob) for glob in self.names
        )

    def counts_in(self, function: Function) -> tuple[Count, ...]:
        names = [each.name for each in function.parameters]
        counts = []
        for text in self.counts:
            name, number = re.findall(r"([A-Za-z_]+)(?:[-\[](\d))?", text)[-1]
            measure = "sum" if "(" in text else "dimension" if "[" in text else "value"
            if name in names:
                counts.append(Count(names.index(name), measure, int(number or 0)))
        return tuple(counts)


def _first_of_type(function: Function, types: tuple[str, ...]) -> int:
    bare = [without_const(each.type).rstrip(" *") for each in function.parameters]
    return next((index for index, name in enumerate(bare) if name in types), -1)


class Meanings:
    def __init__(self, registry: Registry) -> None:
        api = registry.newest_api()
        self._enums = api.enums.keys() - api.typedefs.keys()
        self._rules: list[Rule] = []
        self._typedefs = api.typedefs
        self._algorithms: dict[str, str] = {}
        self._results: list[tuple[str, list[str]]] = []
        self.getters: dict[str, list[Getter]] = {}
        self.elements: dict[str, Value] = {}
        read_lines(registry.folder / "arguments.txt", self._take_line)
        self._roles: list[tuple[str, str]] = []
        read_lines(registry.folder / "roles.txt", self._take_role)

    def _take_role(self, line: str) -> None:
        role, globs = line.split()
        self._roles += [(role, glob) for glob in globs.split(",")]

    def roles_of(self, function: Function) -> list[str]:
        return sorted({role for role, glob in self._roles if fnmatchcase(function.name, glob)})

    def _take_line(self, line: str) -> None:
        first, second, rest = line.split(maxsplit=2)
        if first == "getter":
            backends, function, *options = rest.split()
            pairs = (each.partition("=") for each in options)
            values: dict[str, Any] = {key: int(value) if value else True for key, _, value in pairs}
            getter = Getter(function, parse_levels(backends), **values)
            self.getters.setdefault(second, []).append(getter)
        elif first == "performance":
            self._algorithms[second] = rest
        elif first == "result":
            self._results += [(glob, rest.split(",")) for glob in second.split(",")]
        elif first == "element":
            self.elements[second] = self.value_of(rest)
        else:
            meaning, _, counts = rest.partition(" ")
            if meaning not in MEANINGS:
                raise ValueError(f"expected one of {MEANINGS}")
            self._rules.append(
                Rule(first.split(","), second.split(","), meaning, counts.replace(",", " ").split())
            )

    def value_of(self, c_type: str) -> Value:
        name = without_const(c_type)
        if name in self._enums:
            return Value("enumeration", name)
        if name in self.getters:
            return Value("descriptor", name)
        if name in self._algorithms:
            return Value("performance", self._algorithms[name])
        if name in KINDS:
            return Value(KINDS[name])
        if name not in self._typedefs and not name.endswith("*"):
            raise RegistryError(f"KINDS in meanings.py must say what {name} is")
        meant = self._typedefs[name].text.removesuffix(name) if name in self._typedefs else name
        if "{" in meant:
            return Value("structure", name)
        return Value("address") if "*" in meant or "struct" in meant else self.value_of(meant)

    def fields_of(self, structure: str) -> dict[str, Meaning]:
        declarations = re.findall(r"[{;] ([^;}]+)(?=;)", self._typedefs[structure].text)
        fields = map(Parameter.parse, declarations)
        return {field.name: Meaning(self.value_of(field.type)) for field in fields}

    def result_of(self, function: Function) -> Meaning:
        is_text = function.result == "const char *"
        return Meaning(Value("string") if is_text else self.value_of(function.result))

    def of(self, function: Function, parameter: Parameter) -> Meaning:
        return replace(self._shown(function, parameter), filling=self._filling(function, parameter))

    def _filling(self, function: Function, parameter: Parameter) -> tuple[str, int]:
        roles = self.roles_of(function)
        if "computes" not in roles or "answers" in roles or not parameter.type.endswith("void *"):
            return Meaning.filling
        names = [each.name for each in function.parameters]
        types = [each.type.removeprefix("const ") for each in function.parameters]
        listed = [
            e for glob, all_ in self._results if fnmatchcase(parameter.name, glob) for e in all_
        ]
        for extent in listed:
            if extent == "nothing":
                return Meaning.filling
            if (name := extent.removesuffix("[1]")) in names:
                index = names.index(name)
                return (EXTENTS[types[index]] if name == extent else "batch", index)
        before = names.index(parameter.name) - 1
        if parameter.type == "void *" and types[before] in EXTENTS.keys() - {"size_t"}:
            return (EXTENTS[types[before]], before)
        return Meaning.filling

    def _shown(self, function: Function, parameter: Parameter) -> Meaning:
        rule = next((rule for rule in self._rules if rule.matches(function, parameter)), None)
        said = rule.meaning if rule else ""
        if not parameter.type.endswith("*"):
            value = self.value_of(parameter.type)
            if said == "address" and value.kind == "descriptor":
                return Meaning(Value("address"))
            return Meaning(value, is_output=said == "filled")

        pointee = self.value_of(parameter.type[:-1])
        is_written = not parameter.type.startswith("const") and (
            said in OUTPUTS or "answers" in self.roles_of(function)
        )
        counts = rule.counts_in(function) if rule else ()
        if said in ("scale", "datum", "elements"):
            source = _first_of_type(function, ATTRIBUTE_TYPES if said == "elements" else DATA_TYPES)
            return Meaning(pointee, said, is_written, typed_by=source, counts=counts)
        if said == "address" or pointee.kind == "nothing":
            return Meaning(Value("address"))
        if counts:
            return Meaning(
                pointee, "held" if said == "held" else "array", is_written, counts=counts
            )
        if said not in ARRAYS and (is_written or pointee.kind == "structure"):
            value = Value("address") if said == "made" else pointee
            return Meaning(value, "pointer", is_written, is_length=said == "length")
        raise RegistryError(f"arguments.txt must say what {parameter.name} of {function.name} is")
