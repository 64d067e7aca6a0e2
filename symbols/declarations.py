"""The kinds of fact that the registry holds, each with its one-line C spelling."""

from __future__ import annotations

import re
from dataclasses import dataclass, field


def declare(c_type: str, name: str) -> str:
    return f"{c_type}{name}" if c_type.endswith("*") else f"{c_type} {name}"


def without_const(c_type: str) -> str:
    return re.sub(r"\bconst\b ?", "", c_type).strip()


@dataclass(frozen=True)
class Parameter:
    type: str
    # NVIDIA renames parameters freely; that makes no new function.
    name: str = field(compare=False)

    @classmethod
    def parse(cls, text: str) -> Parameter:
        match = re.fullmatch(r"(.+?[ *])(\w+)", text.strip())
        if not match:
            raise ValueError(f"'{text}' is not a type followed by a name")
        return cls(match[1].strip(), match[2])

    def __str__(self) -> str:
        return declare(self.type, self.name)


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: tuple[Parameter, ...]

    @classmethod
    def parse(cls, text: str) -> Function:
        match = re.fullmatch(r"(.+?)\((.*)\)", text)
        if not match:
            raise ValueError(f"'{text}' is not a function declaration")
        head = Parameter.parse(match[1])
        listed = [] if match[2] == "void" else match[2].split(",")
        return cls(head.name, head.type, tuple(map(Parameter.parse, listed)))

    @property
    def parameter_list(self) -> str:
        return ", ".join(map(str, self.parameters)) or "void"

    @property
    def arguments(self) -> str:
        return ", ".join(parameter.name for parameter in self.parameters)

    @property
    def signature(self) -> tuple[str, ...]:
        """The types that a binary depends on."""
        return tuple(without_const(t) for t in (self.result, *(p.type for p in self.parameters)))

    def spelled(self, name: str) -> str:
        return f"{declare(self.result, name)}({self.parameter_list})"

    def __str__(self) -> str:
        return self.spelled(self.name)


@dataclass(frozen=True)
class Enumerator:
    name: str
    enum: str
    value: int

    def __str__(self) -> str:
        return f"{self.name} = {self.value}"


@dataclass(frozen=True)
class Typedef:
    """A handle, struct or callback type. `text` is the declaration after the word `typedef`."""

    name: str
    text: str

    @classmethod
    def parse(cls, text: str) -> Typedef:
        match = re.search(r"\(\*(\w+)\)\(", text) or re.search(r"(\w+)$", text)
        if not match:
            raise ValueError(f"'{text}' names no type")
        return cls(match[1], text)

    @property
    def layout(self) -> str:
        """The declaration without its struct tag, which no binary depends on."""
        return re.sub(r"^struct \w+ \{", "struct {", self.text)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Constant:
    name: str
    value: str

    def __str__(self) -> str:
        return f"{self.name} = {self.value}"


@dataclass
class Api:
    """Everything that one level declares, by name."""

    functions: dict[str, Function]
    enumerators: dict[str, Enumerator]
    typedefs: dict[str, Typedef]
    constants: dict[str, Constant]

    @property
    def version(self) -> tuple[int, ...]:
        parts = ("MAJOR", "MINOR", "PATCHLEVEL")
        return tuple(int(self.constants[f"CUDNN_{part}"].value) for part in parts)

    @property
    def enums(self) -> dict[str, list[Enumerator]]:
        grouped: dict[str, list[Enumerator]] = {}
        for enumerator in self.enumerators.values():
            grouped.setdefault(enumerator.enum, []).append(enumerator)
        return grouped

    def types_behind(self, text: str) -> set[str]:
        """The cuDNN types that a declaration uses, through structs and callbacks too."""
        found: set[str] = set()
        pending = [text]
        while pending:
            for name in set(re.findall(r"\bcudnn\w+_t\b", pending.pop())) - found:
                found.add(name)
                if name in self.typedefs:
                    pending.append(self.typedefs[name].text)
        return found
