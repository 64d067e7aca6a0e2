"""Hears of each library that Python is about to load. `cudnnshim install` embeds this file."""

import ctypes
import os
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
