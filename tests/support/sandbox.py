#!/usr/bin/env python3
"""sandbox.py COMMAND...: runs it where this machine's own driver, cuDNN and CUDA cannot be seen.

They are hidden in a mount namespace, so nothing changes for any other process.
"""

import ctypes
import os
import re
import site
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

HIDDEN = re.compile(r"lib(cudnn|cublas|cuda\.|cudart|nvidia-|nvrtc).*|cudnn.*\.h|nvidia|torch")
NEW_MOUNTS, NEW_USERS = 0x20000, 0x10000000
BIND, MOVE, RECURSIVE, PRIVATE = 0x1000, 0x2000, 0x4000, 0x40000
LIBC = ctypes.CDLL(None, use_errno=True)


def mount(source, target, kind=None, flags=0):
    if LIBC.mount(os.fsencode(source), os.fsencode(target), kind, flags, None) != 0:
        raise OSError(ctypes.get_errno(), f"cannot mount on {target}")


def enter_namespace():
    user, group = os.getuid(), os.getgid()
    if LIBC.unshare(NEW_MOUNTS) != 0:
        try:
            if LIBC.unshare(NEW_USERS | NEW_MOUNTS) != 0:
                raise PermissionError
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
            Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        except PermissionError:
            sys.exit(
                "This machine has NVIDIA's libraries, and may not make the namespace that hides "
                "them. On Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0. "
                "In Docker: --cap-add SYS_ADMIN."
            )
    mount("none", "/", flags=RECURSIVE | PRIVATE)


def replace(folder, entries):
    """Makes the folder seem to hold just these files, folders and links."""
    scratch = Path(tempfile.mkdtemp())
    mount("tmpfs", scratch, b"tmpfs")
    scratch.chmod(0o755)
    for entry in entries:
        copy = scratch / entry.name
        if entry.is_symlink():
            copy.symlink_to(os.readlink(entry))
            continue
        copy.mkdir() if entry.is_dir() else copy.touch()
        mount(entry, copy, flags=BIND | RECURSIVE)
    mount(scratch, folder, flags=MOVE)
    scratch.rmdir()


def machines_folders():
    """Where the system, the compiler or this Python would find them without being told."""
    cache = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    triplet = sysconfig.get_config_var("MULTIARCH") or ""
    folders = {Path(file).parent for file in re.findall(r"=> (.*)", cache)}
    for root in ("/usr", "/usr/local", sys.base_prefix):
        folders |= {
            Path(root, kind, below) for kind in ("lib", "include") for below in ("", triplet)
        }
    folders |= set(
        map(Path, [site.getusersitepackages(), *site.getsitepackages([sys.base_prefix])])
    )
    return sorted({folder.resolve() for folder in folders if folder.is_dir()})


def hide():
    toolkits = {folder.resolve() for folder in Path("/usr/local").glob("cuda*") if folder.is_dir()}

    def has_some(folder):
        return folder.is_dir() and any(HIDDEN.fullmatch(name) for name in os.listdir(folder))

    folders = list(filter(has_some, machines_folders()))
    if toolkits or folders:
        enter_namespace()
    for toolkit in toolkits:
        replace(toolkit, [])
    for folder in filter(has_some, folders):
        replace(folder, [entry for entry in folder.iterdir() if not HIDDEN.fullmatch(entry.name)])


if __name__ == "__main__":
    hide()
    os.execvp(sys.argv[1], sys.argv[1:])
