"""An original is never lost: seeded sequences of all that can happen to an installed target.

The command is the real one. The drop-ins and the originals are small stand-ins, in two releases.
"""

import random
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BUILD, MINGW, library, run, windows, wine
from install_tools import RECORD, saboteur

MARK = "int cudnnshimGetLevel(void) { return 8; }"


class Linux:
    compiler, build, command = "cc", "linux", "bin/cudnnshim"
    packages, front, drop_in = "lib/python3.11/site-packages", "libcudnn.so.8", "v8/lib"
    rpath = ("-Wl,-rpath,$ORIGIN",)
    sabotage, steps_to_kill = (), 30

    def start(self, command, verb, target, **variables):
        return run(command, verb, target, check=False, **variables)


class Windows:
    compiler, build, command = MINGW, "windows", "bin/cudnnshim.exe"
    packages, front, drop_in = "Lib/site-packages", "cudnn64_8.dll", "v8/bin"
    rpath = ()
    sabotage, steps_to_kill = ("-DWINE",), 60

    def start(self, command, verb, target, **variables):
        return wine(command, verb, windows(target), check=False, **variables)


class Kit:
    """The files that every sequence starts from."""

    def __init__(self, system, folder):
        self.system = system

        def built(name, source, *flags):
            return library(folder / name, source, "-s", *flags, compiler=system.compiler)

        front = built(system.front, "int cudnnGetVersion(void) { return 8; }")
        self.original = front.read_bytes()
        source = "int cudnnGetVersion(void); int go(void) { return cudnnGetVersion(); }"
        self.client = built("client.dll.so", source, front, *system.rpath).read_bytes()
        self.shim = built(f"shim/{system.front}", MARK).read_bytes()
        self.saboteur = saboteur(folder, *system.sabotage)
        self.commands = []
        for release in (b"", b"later"):
            prefix = folder / f"release {len(release)}"
            level = prefix / "lib/cudnnshim" / system.drop_in
            level.mkdir(parents=True)
            (level / system.front).write_bytes(self.shim + release)
            (level / "zlibwapi.dll").write_bytes(self.original + b"zlib" + release)
            (prefix / "bin").mkdir()
            command = BUILD / system.build / "stage" / system.command
            self.commands.append(shutil.copy(command, prefix / system.command))


class Sequence:
    """A venv with two packages that have a cuDNN, one inside the other, and one that has none."""

    def __init__(self, kit, folder, seed, seen):
        self.kit, self.system, self.seen = kit, kit.system, seen
        self.random = random.Random(seed)
        self.folder, self.root, self.outer = folder, folder / "venv é", "outer"
        self.history = []
        self.newest = {}  # For the outer and the inner package.
        self.edits = set()
        for package in (self.package(0), self.package(1), self.packages / "bare"):
            package.mkdir(parents=True)
            (package / "client.dll").write_bytes(kit.client)
            (package / "client.dll").chmod(0o755)
        (self.root / "pyvenv.cfg").write_text("home = /nowhere\n")
        (folder / "alias").symlink_to(self.root)
        for which in (0, 1):
            self.put_original(which)
        self.others = self.files_beside_the_fronts()

    @property
    def packages(self):
        return self.root / self.system.packages

    def package(self, which):
        return self.packages / self.outer / ("inner" if which else "")

    def front(self, which):
        return self.package(which) / self.system.front

    def files(self):
        return {file: file.read_bytes() for file in self.root.rglob("*") if file.is_file()}

    def files_beside_the_fronts(self):
        return sorted(
            (file.name, contents)
            for file, contents in self.files().items()
            if file not in (self.front(0), self.front(1)) and contents not in self.edits
        )

    def any_command(self):
        targets = [self.root, self.root, self.folder / "alias", self.packages]
        targets += [self.package(0), self.package(1), self.packages / "bare"]
        verb = self.random.choice(["install", "install", "uninstall"])
        words = (self.random.choice(self.kit.commands), verb, self.random.choice(targets))
        self.history.append(" ".join(map(str, words)))
        return words

    def expect_success(self, words):
        done = self.system.start(*words)
        assert done.returncode == 0, done.stderr

    def forget_edit(self, which):
        if self.front(which).exists():
            self.edits.discard(self.front(which).read_bytes())

    def put_original(self, which):
        self.newest[which] = self.kit.original + self.random.randbytes(8)
        self.front(which).write_bytes(self.newest[which])

    def a_copy_of_ours(self):
        """It may have been edited. Kills and races leave none by chance, and then one is made."""
        which = self.random.randrange(2)
        front = self.front(which)
        if not front.exists() or front.read_bytes() == self.newest[which]:
            self.expect_success((self.kit.commands[0], "install", self.root))
        self.forget_edit(which)
        return front

    def command(self):
        words = self.any_command()
        self.expect_success(words)
        for which in (0, 1):
            if self.front(which).is_relative_to(words[2].resolve()):
                wanted = self.kit.shim if words[1] == "install" else self.newest[which]
                assert self.front(which).read_bytes().startswith(wanted)

    def side_by_side(self):
        with ThreadPoolExecutor() as threads:
            list(threads.map(self.expect_success, [self.any_command() for _ in range(3)]))

    def kill(self):
        step = self.random.randint(1, self.system.steps_to_kill)
        done = self.system.start(*self.any_command(), LD_PRELOAD=self.kit.saboteur, KILL_AT=step)
        assert done.returncode in (0, -9), done.stderr
        self.seen["killed"] += done.returncode != 0

    def upgrade(self):
        """As pip does it, or by copying over the file."""
        which = self.random.randrange(2)
        self.forget_edit(which)
        if self.random.random() < 0.5:
            self.front(which).unlink(missing_ok=True)
        self.put_original(which)

    def edit(self):
        edited = self.kit.shim[: self.random.choice([len(self.kit.shim), 100])]
        edited += self.random.randbytes(8)
        self.a_copy_of_ours().write_bytes(edited)
        self.edits.add(edited)
        self.seen["edited"] += 1

    def delete_our_copy(self):
        self.a_copy_of_ours().unlink()
        self.seen["deleted"] += 1

    def spoil_records(self):
        for record in sorted(self.root.rglob(RECORD)):
            if self.random.random() < 0.5:
                record.unlink()
            else:
                record.write_bytes(record.read_bytes()[: self.random.randrange(60)])

    def move(self):
        if self.random.random() < 0.5:
            self.package(0).rename(self.packages / f"{self.outer}x")
            self.outer += "x"
        else:
            self.root = self.root.rename(f"{self.root}x")
            (self.folder / "alias").unlink()
            (self.folder / "alias").symlink_to(self.root)

    def play(self, length):
        steps = [self.command] * 3 + [self.kill] * 3 + [self.side_by_side, self.upgrade, self.edit]
        steps += [self.delete_our_copy, self.spoil_records, self.move]
        for step in self.random.choices(steps, k=length):
            self.history.append(step.__name__)
            step()
            assert {*self.newest.values(), *self.edits} <= {*self.files().values()}
        self.expect_success((self.kit.commands[0], "uninstall", self.root))
        assert {which: self.front(which).read_bytes() for which in (0, 1)} == self.newest
        assert self.files_beside_the_fronts() == self.others
        assert self.edits <= {*self.files().values()}


@pytest.mark.parametrize(
    ("system", "seeds"),
    [
        pytest.param(Linux(), 25, id="linux"),
        pytest.param(Windows(), 4, id="windows", marks=pytest.mark.windows),
    ],
)
def test_the_newest_original_outlives_any_sequence(system, seeds, tmp_path):
    kit, seen = Kit(system, tmp_path / "kit"), Counter()
    for seed in range(seeds):
        sequence = Sequence(kit, tmp_path / str(seed), seed, seen)
        try:
            sequence.play(20)
        except AssertionError as error:
            error.add_note("\n".join([f"seed {seed}:", *sequence.history]))
            raise
    assert min(seen[event] for event in ("killed", "edited", "deleted")) > 0, seen
