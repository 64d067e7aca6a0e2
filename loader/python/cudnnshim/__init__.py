"""Runs programs that were built for cuDNN 4 to 9 on the cuDNN that you have."""

# This package also runs on Python 3.5, where Theano 0.9 lives: no f-strings.
import ctypes
import os
import warnings

from cudnnshim._loading import before_loading

__all__ = ["PREFIX", "activate"]

#: The folder that holds bin, include and lib, for a build to point at.
PREFIX = os.path.dirname(os.path.abspath(__file__))

_is_serving = False


def _encoded(file: str) -> bytes:
    return file.encode(errors="replace") if os.name == "nt" else os.fsencode(file)


def activate(level: "int | None" = None) -> None:
    """Puts the shim in front of the cuDNN of whatever is imported next.

    `level` is the cuDNN major that it was built for, 4 to 9. Without one, every level is served.
    A library that is loaded from now on is also given the CUDA libraries that it would not find.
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
        before_loading(lambda file: library.cudnnshimBeforeLoading(_encoded(file)))
    if text:
        warnings.warn(text, RuntimeWarning, stacklevel=2)
