"""What each argument means, from its type and arguments.txt."""

from __future__ import annotations

from dataclasses import dataclass
from fnmatch import fnmatchcase

from .declarations import Function, Parameter, without_const
from .registry import Registry, RegistryError, read_lines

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
    "void": "nothing",
}
MEANINGS = ("address", "array", "elements", "scale", "text", "output", "filled")


@dataclass(frozen=True)
class Value:
    """`detail` is the enum that names it, or the getter that reads a descriptor."""

    kind: str
    detail: str = ""
    requested: int = 0  # How many dimensions to ask that getter for.


@dataclass(frozen=True)
class Meaning:
    """`passing` is a name of `Passing` in info.h. `counts` are the indexes of other arguments."""

    value: Value
    passing: str = "value"
    is_output: bool = False
    counts: tuple[int, ...] = ()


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


class Meanings:
    def __init__(self, registry: Registry) -> None:
        api = registry.newest_api()
        self._enums = api.enums.keys() - api.typedefs.keys()
        self._rules: list[Rule] = []
        self._getters: dict[str, Value] = {}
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
            getter, _, requested = rest.partition(" ")
            self._getters[second] = Value("descriptor", getter, int(requested or 0))
        elif first == "element":
            self.elements[second] = self.value_of(rest)
        else:
            meaning, _, counts = rest.partition(" ")
            if meaning not in MEANINGS:
                raise ValueError(f"expected one of {MEANINGS}")
            self._rules.append(
                Rule(first.split(","), second.split(","), meaning, counts.split(","))
            )

    def value_of(self, c_type: str) -> Value:
        name = without_const(c_type)
        if name in self._enums:
            return Value("enumeration", name)
        if name in self._getters:
            return self._getters[name]
        if name.endswith("AlgoPerf_t"):
            return Value("performance", name.replace("Perf", ""))
        return Value(KINDS.get(name, "address"))

    def result_of(self, function: Function) -> Meaning:
        is_text = function.result == "const char *"
        return Meaning(Value("string") if is_text else self.value_of(function.result))

    def of(self, function: Function, parameter: Parameter) -> Meaning:
        rule = next((rule for rule in self._rules if rule.matches(function, parameter)), None)
        said = rule.meaning if rule else ""
        if not parameter.type.endswith("*"):
            value = self.value_of(parameter.type)
            if said == "address" and value.kind == "descriptor":
                return Meaning(Value("address"))
            return Meaning(value, is_output=said == "filled")

        pointee = self.value_of(parameter.type[:-1])
        is_written = not parameter.type.startswith("const") and (
            said == "output" or "answers" in self.roles_of(function)
        )
        names = [each.name for each in function.parameters]
        counts = tuple(names.index(n) for n in rule.counts if n in names) if rule else ()
        if said == "scale":
            return Meaning(Value("float32"), "scale")
        if said == "elements":
            return Meaning(pointee, "elements", is_written, counts)
        if said == "address" or pointee.kind == "nothing":
            return Meaning(Value("address"))
        if counts:
            return Meaning(pointee, "array", is_written, counts)
        if is_written and said in ("", "output"):
            # A descriptor that has just been made holds nothing yet.
            value = Value("address") if pointee.kind == "descriptor" else pointee
            return Meaning(value, "pointer", is_output=True)
        raise RegistryError(f"arguments.txt must say what {parameter.name} of {function.name} is")
