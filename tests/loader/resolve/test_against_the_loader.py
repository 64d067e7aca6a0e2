"""On seeded trees of libraries, resolve() names the files that the real loader then loads.

RESOLVE_TREES is how many are tried.
"""

import os
import random
import struct
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, DLLTOOL, MINGW, library, run, windows, wine

SOURCE = Path(__file__).with_name("member.c")
NEEDED, SONAME, RPATH, RUNPATH, IGNORED = 1, 14, 15, 29, 0x6FFFFDF5
ROOM = 200


def slot(letter):
    return letter * ROOM


class Elf:
    names = tuple(f"libt{each}.so" for each in "abcde")
    folders = ("app", "a", "b", "a/deep", "a/glibc-hwcaps/x86-64-v2", "b/tls", "b/x86_64")
    folders += ("b/haswell", "app/lib/x86_64-linux-gnu", "app/lib64")

    def __init__(self, folder):
        needs = [library(folder / f"{each}.so", "", f"-Wl,-soname,{slot(each)}") for each in "XYZ"]
        flags = ("-w", "-s", SOURCE, f"-Wl,--no-as-needed,-rpath,{slot('P')}", *needs)
        run("cc", *flags, "-DMAIN", "-o", folder / "program")
        run("cc", *flags, "-shared", "-fPIC", f"-Wl,-soname,{slot('S')}", "-o", folder / "library")
        self.templates = {each: (folder / each).read_bytes() for each in ("program", "library")}
        self.strings = {}
        for each in self.templates:
            sections = run("readelf", "-SW", folder / each).stdout
            self.strings[each] = int(sections.split(".dynstr")[1].split()[2], 16)

    def path(self, pick, root):
        entries = ["$ORIGIN", "${ORIGIN}/../a", "$ORIGIN/../b", "$ORIGIN/deep", "$ORIGIN/$LIB"]
        entries += ["$ORIGIN/../link/..", "$ORIGIN/../b/$PLATFORM", "$ORIGIN/none/../../a"]
        entries += [f"{root.name}/a", f"{root.name}/b/", f"./{root.name}/link"]
        return ":".join(pick.sample(entries, pick.randint(0, 4)))

    def made(self, kind, name, needs, pick, root):
        contents = bytearray(self.templates[kind])
        texts = dict(zip("XYZ", [*needs, None, None, None], strict=False))
        texts["P"] = self.path(pick, root) or None
        if kind == "library":
            texts["S"] = pick.choices([name, None, pick.choice(self.names)], [8, 1, 1])[0]
        strings = self.strings[kind]
        for letter, text in texts.items():
            at = contents.index(slot(letter).encode())
            contents[at : at + ROOM] = (text or "").encode().ljust(ROOM, b"\0")
            tag = {"P": RUNPATH, "S": SONAME}.get(letter, NEEDED)
            entry = contents.index(struct.pack("<QQ", tag, at - strings))
            tag = pick.choice([RPATH, RUNPATH]) if letter == "P" else tag
            struct.pack_into("<Q", contents, entry, tag if text else IGNORED)
        return contents

    def foreign(self, contents):
        return contents[:4] + b"\1" + contents[5:]

    def variable(self, pick, root):
        return self.path(pick, root)

    def start(self, file, cwd):
        return run(BUILD / "linux/tests/foretell", file, cwd=cwd)

    shown = staticmethod(str)


class Pe:
    names = tuple(f"libt{each}.dll" for each in "abcde")
    folders = ("app", "a", "b", "a/deep")

    def __init__(self, folder):
        self.templates, imports = {}, []

        for count, letter in enumerate("XYZ."):
            for kind, flags in (("program", ["-DMAIN"]), ("library", ["-shared"])):
                run(MINGW, "-w", "-s", SOURCE, *flags, *imports, "-o", folder / "made.exe")
                self.templates[kind, count] = (folder / "made.exe").read_bytes()
            (folder / "a.def").write_text(
                f"LIBRARY {letter * 20}.dll\nEXPORTS\nask{count} == ask\n"
            )
            if count < 3:
                run(DLLTOOL, "-d", "a.def", "-l", f"{count}.a", cwd=folder)
                imports += [f"-Wl,-u,ask{count}", folder / f"{count}.a"]

    def made(self, kind, name, needs, pick, root):
        contents = self.templates[kind, len(needs)]
        for letter, need in zip("XYZ", needs, strict=False):
            spelled = pick.choice([need, need.upper()]).encode()
            contents = contents.replace(f"{letter * 20}.dll".encode(), spelled.ljust(24, b"\0"))
        return contents

    def foreign(self, contents):
        """A 32-bit DLL that has nothing but its headers, which tell of code."""
        file = struct.pack("<4sHH12xHH", b"PE", 0x14C, 0, 224, 0x2102)
        sizes = struct.pack("<HxxI20xIII8xH6xII", 0x10B, 512, 0x10000000, 4096, 512, 4, 4096, 512)
        return (b"MZ".ljust(60, b"\0") + struct.pack("<I", 64) + file + sizes).ljust(512, b"\0")

    def variable(self, pick, root):
        entries = [windows(root / each) for each in ("a", "b", "a/deep", "none")]
        return ";".join(pick.sample([*entries, f"{root.name}\\b"], pick.randint(1, 4)))

    def start(self, file, cwd):
        return wine(BUILD / "windows/tests/foretell.exe", windows(file), cwd=cwd)

    shown = staticmethod(windows)


def grow(system, root, seed):
    """Returns its line for foretell.cpp."""
    pick, libraries = random.Random(seed), []

    def write(file, kind, names):
        needs = pick.sample(names, min(len(names), pick.choice([0, 1, 1, 2, 3])))
        file.parent.mkdir(parents=True, exist_ok=True)
        contents = system.made(kind, file.name, needs, pick, root)
        file.write_bytes(contents)
        file.chmod(0o755)
        return contents

    program = root / "app/program.exe"
    write(program, "program", system.names)
    for index, name in enumerate(system.names):
        for folder in sorted({*pick.choices(system.folders, k=2), pick.choice("ab")}):
            file = root / folder / name
            contents = write(file, "library", system.names[index + 1 :])
            state = pick.choices(["whole", "foreign", "text", "link"], [30, 2, 1, 3])[0]
            if state == "link" and libraries and isinstance(system, Elf):
                file.unlink()
                file.symlink_to(pick.choice(libraries))
            elif state in ("foreign", "text"):
                file.write_bytes(system.foreign(contents) if state == "foreign" else b"text" * 99)
            else:
                libraries.append(file)
    (root / "a/deep").mkdir(parents=True, exist_ok=True)
    if isinstance(system, Elf):
        (root / "link").symlink_to("a/deep")
        if pick.random() < 0.2:
            (root / "a/started").symlink_to(program)
            program = root / "a/started"
    entry = system.shown(pick.choice(libraries)) if pick.random() < 0.5 else "-"
    words = [system.shown(program), system.shown(root / pick.choice("ab")), entry]
    return "\t".join(
        [system.variable(pick, root), *words, *pick.sample(system.names, pick.randint(0, 2))]
    )


def libraries_in(line, root):
    paths = (each.removeprefix("Z:").replace("\\", "/") for each in line.split("\t"))
    return {str((root / each).resolve()).lower() for each in paths if "libt" in each.lower()}


@pytest.mark.parametrize(
    ("kind", "trees"),
    [
        (Elf, range(400)),
        pytest.param(Elf, range(400, 3000), marks=pytest.mark.releases),
        pytest.param(Pe, range(300), marks=pytest.mark.windows),
    ],
    ids=["linux", "more on linux", "windows"],
)
def test_the_same_files_load(tmp_path, kind, trees):
    system, seen = kind(tmp_path), Counter()
    trees = range(trees.start, trees.start + int(os.environ.get("RESOLVE_TREES", len(trees))))
    lines = [grow(system, tmp_path / str(seed), seed) for seed in trees]
    (tmp_path / "trees").write_text("\n".join(lines))
    said = system.start(tmp_path / "trees", tmp_path).stdout.split("\n")
    for line, foretold, real in zip(lines, said[:-1:2], said[1::2], strict=True):
        assert bool(foretold) == bool(real), line
        assert libraries_in(foretold, tmp_path) == libraries_in(real, tmp_path), line
        seen["fails" if not real else min(len(libraries_in(real, tmp_path)), 3)] += 1
    assert min(seen["fails"], seen[3]) > len(trees) / 20, seen
