"""Reads and writes the fact files in data/. A line is `LEVELS  DECLARATION`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Generic, TypeVar

from .declarations import Api, Constant, Enumerator, Function, Typedef

DATA = Path(__file__).parent / "data"
SERVED_BY = {
    int(level): [int(major) for major in majors.split(",")]
    for level, majors in re.findall(r"(?m)^(\d+) +(.+)$", (DATA / "levels.txt").read_text("utf-8"))
}
LEVELS = sorted(SERVED_BY)

Fact = TypeVar("Fact", Function, Enumerator, Typedef, Constant)


class RegistryError(Exception):
    """The registry is malformed, incomplete, or cannot take a release."""


def parse_levels(text: str) -> set[int]:
    levels: set[int] = set()
    for span in text.split(","):
        first, _, last = span.partition("-")
        levels.update(range(int(first), int(last or first) + 1))
    if not levels or not levels <= set(LEVELS):
        raise ValueError(f"'{text}' is not within {LEVELS[0]}-{LEVELS[-1]}")
    return levels


def format_levels(levels: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(levels)), key=lambda pair: pair[1] - pair[0])
    spans = [[level for _, level in run] for _, run in runs]
    return ",".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)


def read_lines(path: Path, take: Callable[[str], None]) -> None:
    """Calls `take` for each line that is no comment, and names the place of an error."""
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                take(line.strip())
            except ValueError as error:
                raise RegistryError(f"{path}:{number}: {error}") from error


class Table(Generic[Fact]):
    """Facts of one kind: for each name, the fact at each level that has it."""

    def __init__(self) -> None:
        self.by_name: dict[str, dict[int, Fact]] = {}

    def add(self, fact: Fact, levels: set[int]) -> None:
        known = self.by_name.setdefault(fact.name, {})
        if levels & known.keys():
            raise ValueError(f"{fact.name} is described twice for one level")
        known.update(dict.fromkeys(levels, fact))

    def put(self, fact: Fact, level: int) -> None:
        self.by_name.setdefault(fact.name, {})[level] = fact

    def at(self, level: int) -> dict[str, Fact]:
        return {name: facts[level] for name, facts in self.by_name.items() if level in facts}

    def newest(self) -> dict[str, Fact]:
        return {name: facts[max(facts)] for name, facts in self.by_name.items()}

    def variants(self) -> Iterator[tuple[Fact, list[int]]]:
        """Each distinct fact once, in its newest spelling, with its levels."""
        for facts in self.by_name.values():
            grouped: dict[Fact, list[int]] = {}
            for level in sorted(facts):
                grouped.setdefault(facts[level], []).append(level)
            yield from ((facts[levels[-1]], levels) for levels in grouped.values())

    def lines(self) -> list[str]:
        return [_line(fact, levels) for fact, levels in self.variants()]


def _line(fact: object, levels: list[int]) -> str:
    return f"{format_levels(levels):<4} {fact}"


def _load_table(path: Path, parse: Callable[[str], Fact]) -> Table[Fact]:
    table: Table[Fact] = Table()

    def take(line: str) -> None:
        levels, text = line.split(maxsplit=1)
        table.add(parse(text), parse_levels(levels))

    read_lines(path, take)
    return table


def _load_enums(path: Path) -> Table[Enumerator]:
    table: Table[Enumerator] = Table()
    enum = ""

    def take(line: str) -> None:
        nonlocal enum
        if line.startswith("enum "):
            enum = line.split()[1]
        else:
            levels, name, _, value = line.split()
            table.add(Enumerator(name, enum, int(value)), parse_levels(levels))

    read_lines(path, take)
    return table


def _parse_constant(text: str) -> Constant:
    name, _, value = text.split()
    return Constant(name, value)


@dataclass
class Registry:
    folder: Path
    functions: Table[Function]
    undeclared: Table[Function]
    enumerators: Table[Enumerator]
    typedefs: Table[Typedef]
    constants: Table[Constant]

    @classmethod
    def load(cls, folder: Path = DATA) -> Registry:
        return cls(
            folder,
            _load_table(folder / "functions.txt", Function.parse),
            _load_table(folder / "undeclared.txt", Function.parse),
            _load_enums(folder / "enums.txt"),
            _load_table(folder / "types.txt", Typedef.parse),
            _load_table(folder / "constants.txt", _parse_constant),
        )

    def api(self, level: int) -> Api:
        return Api(
            self.functions.at(level),
            self.enumerators.at(level),
            self.typedefs.at(level),
            self.constants.at(level),
        )

    def newest_api(self) -> Api:
        """Every name of every level, as the last level to have it declares it."""
        return Api(
            self.functions.newest(),
            self.enumerators.newest(),
            self.typedefs.newest(),
            self.constants.newest(),
        )

    def exports(self, level: int) -> dict[str, Function]:
        return self.functions.at(level) | self.undeclared.at(level)

    def take_release(self, release: Api) -> None:
        """Makes a release its level's description. Names that it dropped stay, for old programs."""
        level = release.version[0]
        if level not in LEVELS:
            raise RegistryError(f"cuDNN {level} is a new level: see docs/architecture.md")
        known = self.api(level)
        if known.constants and release.version < known.version:
            raise RegistryError(f"level {level} already describes a later release")
        for name, function in release.functions.items():
            if known.functions.get(name, function).signature != function.signature:
                raise RegistryError(f"{name} changed its signature within level {level}")
            self.functions.put(function, level)
        for enumerator in release.enumerators.values():
            self.enumerators.put(enumerator, level)
        for typedef in release.typedefs.values():
            self.typedefs.put(typedef, level)
        for constant in release.constants.values():
            self.constants.put(constant, level)

    def save(self) -> None:
        self.functions.by_name = dict(sorted(self.functions.by_name.items()))
        enums: dict[str, list[str]] = {}
        for enumerator, levels in self.enumerators.variants():
            block = enums.setdefault(enumerator.enum, ["", f"enum {enumerator.enum}"])
            block.append("    " + _line(enumerator, levels))
        self._write("functions.txt", self.functions.lines())
        self._write("enums.txt", [line for block in enums.values() for line in block])
        self._write("types.txt", self.typedefs.lines())
        self._write("constants.txt", self.constants.lines())

    def _write(self, name: str, lines: list[str]) -> None:
        path = self.folder / name
        heading = [x for x in path.read_text(encoding="utf-8").splitlines() if x.startswith("#")]
        path.write_text("\n".join(heading + lines) + "\n", encoding="utf-8")
