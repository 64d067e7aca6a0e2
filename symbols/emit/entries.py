"""Gives each distinct signature of each function one C++ name, shared by all levels."""

from __future__ import annotations

from ..declarations import Function
from ..registry import Registry


class Entries:
    """The newest signature has the function's name. An older one ends in its last level: `_L4`."""

    def __init__(self, registry: Registry) -> None:
        self.functions: dict[str, Function] = {}
        self._names: dict[tuple[str, tuple[str, ...]], str] = {}
        for name, facts in (registry.functions.by_name | registry.undeclared.by_name).items():
            for level, function in sorted(facts.items(), reverse=True):
                if (name, function.signature) not in self._names:
                    entry = name if level == max(facts) else f"{name}_L{level}"
                    self._names[name, function.signature] = entry
                    self.functions[entry] = function

    def name_of(self, function: Function) -> str:
        return self._names[function.name, function.signature]
