"""Runs programs that were built for cuDNN 4 to 9 on the cuDNN that you have."""

# This package also runs on Python 3.5, where Theano 0.9 lives: no f-strings.
import ctypes
import os
import warnings
from importlib.machinery import ExtensionFileLoader

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from typing import Any, Callable

__all__ = ["PREFIX", "activate"]

#: The folder that holds bin, include and lib, for a build to point at.
PREFIX = os.path.dirname(os.path.abspath(__file__))

_is_serving = False


def _encoded(file: str) -> bytes:
    return file.encode(errors="replace") if os.name == "nt" else os.fsencode(file)


def _before_loading(tell: "Callable[[str], None]") -> None:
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


def activate(level: "int | None" = None) -> None:
    """Makes the packages that are imported from now on call cuDNN through cudnnshim.

    `level` is the cuDNN major version that they were built for, 4 to 9. The default covers all.
    They are also given the installed CUDA libraries that they would not find by themselves.
    """
    global _is_serving
    name = "activate.dll" if os.name == "nt" else "libactivate.so"
    # PyDLL keeps the GIL, so one thread at a time is in the library.
    library = ctypes.PyDLL(os.path.join(PREFIX, "lib", "cudnnshim", name))
    message = ctypes.create_string_buffer(4096)
    typed = "" if level is None else str(level)
    succeeded = library.cudnnshimActivate(typed.encode(), message, len(message))
    text = message.value.decode(errors="replace")
    if not succeeded:
        raise RuntimeError(text)
    if not _is_serving:
        _is_serving = True
        _before_loading(lambda file: library.cudnnshimBeforeLoading(_encoded(file)))
    if text:
        warnings.warn(text, RuntimeWarning, stacklevel=2)
