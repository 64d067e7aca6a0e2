"""Decides how each library serves each function on each backend."""

from __future__ import annotations

from dataclasses import dataclass

from .declarations import Function
from .registry import LEVELS, SERVED_BY, Registry, RegistryError, parse_levels, read_lines

NEWEST = LEVELS[-1]
# The majors that serve another level. An older one only gets its own calls, forwarded.
BACKENDS = sorted({major for level in LEVELS for major in SERVED_BY[level] if major != level})
EXTENDED = "9+"
KINDS_WITH_DETAIL = ("rename", "adapt", "wrap", "own", "refuse", "watch")


@dataclass(frozen=True)
class Treatment:
    """`detail` is the backend's name for the function, the adapter's name, or the reason."""

    kind: str
    detail: str = ""
    # It holds on every backend, the level's own major included.
    is_universal: bool = False


FORWARD = Treatment("forward")


@dataclass(frozen=True)
class Export:
    function: Function
    # Differs from the library's level only for the removed names in libcudnnshim.
    declared_at: int
    treatments: dict[int, Treatment]
    # By backend: the adapter that stands in for forwarding while a known fault is hidden.
    watchers: dict[int, str]


@dataclass(frozen=True)
class Library:
    """One shared library: a level's drop-in, or libcudnnshim, which is `extended`."""

    level: int
    extended: bool
    exports: dict[str, Export]

    @property
    def key(self) -> str:
        return "extended" if self.extended else f"v{self.level}"


def backends_of(level: int) -> list[int]:
    return [b for b in BACKENDS if b in SERVED_BY[level]]


class Planner:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._apis = {level: registry.api(level) for level in LEVELS}
        self._exports = {level: registry.exports(level) for level in LEVELS}
        self._listed: dict[tuple[str, str, int], Treatment] = {}
        self._watched: dict[tuple[str, str, int], Treatment] = {}
        self._problems: list[str] = []
        read_lines(registry.folder / "treatments.txt", self._take_line)

    def libraries(self) -> list[Library]:
        libraries = [self._library(level, extended=False) for level in LEVELS]
        libraries.append(self._library(NEWEST, extended=True))
        if self._problems:
            listing = "\n  ".join(dict.fromkeys(self._problems))
            raise RegistryError(f"treatments.txt must say how to serve:\n  {listing}")
        return libraries

    def _take_line(self, line: str) -> None:
        name, levels, backends, kind, *detail = line.split(maxsplit=4)
        if kind not in (KINDS_WITH_DETAIL if detail else ("forward",)):
            raise ValueError(f"expected `forward`, or one of {KINDS_WITH_DETAIL} and its detail")
        treatment = Treatment(
            "adapt" if kind == "wrap" else kind, "".join(detail), kind in ("own", "wrap")
        )
        table = self._watched if kind == "watch" else self._listed
        for span in levels.split(","):
            numbers = set() if span == EXTENDED else parse_levels(span)
            if any(name not in self._exports[level] for level in numbers):
                raise ValueError(f"not every level in {span} has {name}")
            for level in [str(number) for number in numbers] or [EXTENDED]:
                for backend in parse_levels(backends):
                    if (name, level, backend) in table:
                        raise ValueError(f"{name} is treated twice at level {level} on {backend}")
                    table[name, level, backend] = treatment

    def _library(self, level: int, extended: bool) -> Library:
        declared_at = dict.fromkeys(self._exports[level], level)
        if extended:
            declared_at |= self._removed_with_one_meaning()
        exports = {}
        for name, source in sorted(declared_at.items()):
            treatments = {b: self._treat(name, source, b, extended) for b in backends_of(level)}
            watchers = {
                b: self._watched[name, str(source), b].detail
                for b, treatment in treatments.items()
                if treatment == FORWARD and (name, str(source), b) in self._watched
            }
            exports[name] = Export(self._exports[source][name], source, treatments, watchers)
        return Library(level, extended, exports)

    def _removed_with_one_meaning(self) -> dict[str, int]:
        # Counting parameters lets an enum that became a plain integer pass as one meaning.
        return {
            name: max(facts)
            for name, facts in self._registry.functions.by_name.items()
            if NEWEST not in facts and len({len(f.parameters) for f in facts.values()}) == 1
        }

    def _treat(self, name: str, level: int, backend: int, extended: bool) -> Treatment:
        if extended and (name, EXTENDED, backend) in self._listed:
            return self._listed[name, EXTENDED, backend]
        listed = self._listed.get((name, str(level), backend))
        # On its own major a level forwards everything, so that the shim changes nothing there.
        if listed and (listed.is_universal or level != backend):
            if listed.kind != "rename":
                return listed
        elif level > backend and name not in self._exports[backend]:
            return Treatment("refuse", f"cuDNN {backend} has no such function")
        else:
            listed = FORWARD
        renumbered = (extended or level == NEWEST) != (backend == NEWEST)
        if why := self._why_not_plain(name, level, listed.detail or name, backend, renumbered):
            self._problems.append(f"{name} at level {level} on {backend}: {why}")
        return listed

    def _why_not_plain(
        self, name: str, level: int, target: str, backend: int, renumbered: bool
    ) -> str:
        ours, theirs = self._exports[level][name], self._exports[backend].get(target)
        if theirs is None:
            return f"the backend has no {target}"
        if ours.signature != theirs.signature:
            return "the signature differs"
        if level != backend and name in self._registry.undeclared.by_name:
            return "its meaning is undocumented"
        behind = self._apis[level].types_behind(ours.parameter_list)
        if renumbered and "cudnnStatus_t" in behind:
            return "an argument carries a status"
        for typedef in sorted(behind & self._apis[level].typedefs.keys()):
            other = self._apis[backend].typedefs.get(typedef)
            if other is None or other.layout != self._apis[level].typedefs[typedef].layout:
                return f"the layout of {typedef} differs"
        return ""
