"""Hears of each library that Python is about to load. `cudnnshim install` embeds this file."""

import ctypes
import os
import sys
from importlib.machinery import ExtensionFileLoader

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from typing import Any, Callable


def before_loading(tell: "Callable[[str], None]") -> None:
    """Calls `tell` with the path of each extension, and each name or path that ctypes opens."""
    create = ExtensionFileLoader.create_module
    load = ctypes.CDLL.__init__

    def create_module(self: "Any", spec: "Any") -> "Any":
        tell(self.path)
        return create(self, spec)

    def initialise(self: "Any", name: "Any", *rest: "Any", **named: "Any") -> None:
        if name:
            tell(os.fsdecode(name))
        load(self, name, *rest, **named)

    ExtensionFileLoader.create_module = create_module  # type: ignore[method-assign]
    ctypes.CDLL.__init__ = initialise  # type: ignore[method-assign]


def preload_as_noted(start_up_file: str) -> None:
    """Follows the cudnnshim.conf beside that file, whose folder is the last of sys.path."""
    folders = [each for each in sys.path if os.path.isabs(each)]
    here = os.path.realpath([f for f in folders if os.path.isfile(f + "/" + start_up_file)][-1])
    with open(os.path.join(here, "cudnnshim.conf"), "rb") as notes:
        lines = [os.fsdecode(line).split("\t") for line in notes.read().splitlines()]

    def whole(path: str) -> str:
        return os.path.normcase(os.path.normpath(os.path.join(here, path)))

    waiting = [(whole(x[1]), whole(x[2]), x[0]) for x in lines if x[0] in ("load", "spare")]

    def loads(name: str) -> bool:
        try:
            return bool(ctypes.CDLL(name))
        except OSError:
            return False  # The client tells what it lacks.

    def tell(name: str) -> None:
        if not waiting:
            return
        folder, last = os.path.split(os.path.normcase(name))
        places = (os.path.abspath(folder), os.path.realpath(folder)) if folder else ()
        paths = tuple(whole(os.path.join(place, last)) + os.sep for place in places)

        def is_due(herald: str) -> bool:
            by_path = any(path.startswith(herald + os.sep) for path in paths)
            return by_path if folder else os.path.basename(herald) == last

        due = [each for each in waiting if is_due(each[0])]
        waiting[:] = [each for each in waiting if each not in due]
        for _, file, kind in due:
            if kind == "load" or not loads(os.path.basename(file)):
                loads(file)

    before_loading(tell)
