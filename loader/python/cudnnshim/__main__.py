"""Hands over to the native command."""

import ctypes
import fnmatch
import os
import signal
import subprocess
import sys

from cudnnshim import PREFIX


def main() -> None:
    command = [os.path.join(PREFIX, "bin", "cudnnshim"), *sys.argv[1:]]
    if sys.platform == "win32":
        # After an earlier release's `install` this Python has loaded the shim, which Windows would
        # not let the command remove. A venv's start-up files run twice.
        kernel32 = ctypes.WinDLL("kernel32")
        kernel32.GetModuleHandleW.restype = ctypes.c_void_p
        for name in fnmatch.filter(os.listdir(os.path.join(PREFIX, "lib", "cudnnshim")), "v*") * 2:
            kernel32.FreeLibrary(ctypes.c_void_p(kernel32.GetModuleHandleW("cudnn64_" + name[1:])))
        # Ctrl+C reaches the command too, which decides. Python exits only with a signed code.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(ctypes.c_int32(subprocess.call(command)).value)
    # Python ignores these, which the program behind `cudnnshim run` would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
