"""Gives one package its libraries. A .pth file has this as text, to run at the first import."""

import _ctypes
import os
import sys


def serve(module: str, here: str, package: str, client: str, size: int, names: "list[str]") -> None:
    folder = os.path.join(here, package + ".cudnnshim.libs")
    function = "LoadLibrary" if sys.platform == "win32" else "dlopen"
    system = getattr(_ctypes, function)
    client = client and os.path.realpath(os.path.join(here, client))

    def loads(name: str) -> bool:
        try:
            return bool(system(name))
        except OSError:
            return False

    def give() -> None:
        # An upgrade of the client ends the repair.
        if client and not (os.path.isfile(client) and os.path.getsize(client) == size):
            return
        if sys.platform != "win32":
            for name in names:
                loads(os.path.join(folder, name))
        elif os.path.isdir(folder):
            # A child process inherits only the first of these.
            if folder not in os.environ.get("PATH", ""):
                os.environ["PATH"] = folder + os.pathsep + os.environ.get("PATH", "")
            getattr(os, "add_dll_directory", str)(folder)

    def opening(name: "str | None", *rest: int) -> object:
        name = name and os.fsdecode(name)
        if name in names and (name.startswith("libcudnn") or not loads(name)):
            give()
            name = os.path.join(folder, name)
        elif name and client and os.path.dirname(os.path.realpath(name)) == os.path.dirname(client):
            give()
        return system(name, *rest)

    if module == "ctypes":
        setattr(_ctypes, function, opening)
    else:
        give()
