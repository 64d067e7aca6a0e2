"""Seeded set-ups: a client, libraries in various places and states, variables and a fake GPU.

On Linux the client convolves on the mock driver, with stand-ins for cuDNN or with the real one.
"""

import random
import shlex

from harness import BUILD, NVML, PACKAGES, joined, run, shim, venv, windows, wine
from stand_ins import PARTS, RealCudnn, StandIns, put

BINDINGS = ("linked", "linked", "parts", "opened", "composed", "bundled")


class SetUp:
    """`program` is the command that starts it, and `target` what the doctor is given."""

    def __init__(self, seed, root, kind):
        """`kind` is "stand-ins", "windows" or "real". For the last, `root` must be in build/."""
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.is_windows, self.is_real = kind == "windows", kind == "real"
        self.kit = RealCudnn(seed % 2 == 0) if self.is_real else StandIns(self.is_windows)
        self.root = root / self.pick(["plain", "my app", "café"])
        self.facts, self.variables = {}, {"HOME": root}
        self.path = [self.root / "first", self.root / "second"]

        self.release = self.note("release", self.pick(self.kit.releases))
        # A real front cannot be given another name here.
        bindings = [each for each in BINDINGS if not (self.is_real and each == "bundled")]
        bindings.append("wide" if self.is_windows else "bare")
        self.binding = self.note("binding", self.pick(bindings))
        self.is_python = self.note("python", not self.is_windows and self.chance(0.3))
        self.home = self.root / "app"
        if self.is_python:
            self.python, self.packages = venv(self.home), self.home / PACKAGES
        self.own_path = self.note("own path", self.pick(["rpath", "runpath", "runpath", None]))
        self.make_client()
        self.place_libraries()
        self.make_machine()

    def note(self, name, value):
        self.facts[name] = value
        return value

    def chance(self, share):
        return self.random.random() < share

    def own_folder(self, wheel):
        if self.is_python:
            return self.packages / "nvidia" / wheel / "lib"
        return self.home if self.is_windows else self.home / "lib"

    def somewhere(self, what, wheel):
        """Mostly where it is found, or few set-ups would work."""
        own = self.own_folder(wheel)
        weights = [8 if self.own_path or self.is_windows else 1, 4, 4, 0.7, 0.3]
        places = [own, *self.path, self.root / "named/lib", self.root / "nowhere"]
        return self.note(what, self.random.choices(places, weights)[0])

    def make_client(self):
        kit, release, level = self.kit, self.release, self.release.major
        front = kit.front(release)
        if self.binding == "bundled" and not self.is_windows:
            front = kit.front(release, True, f"libcudnn-1a2b3c4d.so.{level}.{release.minor}.0")
        flags = {
            "linked": [front],
            "bundled": [front],
            "parts": [front, *(kit.part(release, part) for part in PARTS[level])],
            "opened": [f'-DOPENS="{front.name}"'],
            "bare": ['-DOPENS="libcudnn.so"'],
            "wide": ["-DWIDE"],
            "composed": [f'-DCOMPOSED="{kit.name("cudnn", "%d")}"'],
        }[self.binding]
        is_framework = self.is_python and self.binding in ("opened", "composed")
        # The tests' mirror has no later release for `fix` to fetch.
        oldest = self.note("oldest", min(release.minor, 16) if is_framework else None)
        told = level * (10000 if level == 9 else 1000) + (oldest or 0) * 100
        told += told == 90000  # What the shim tells on cuDNN 8, which lacks what is new in 9.
        told *= self.binding != "bare"  # Nothing tells which major such a client wants.
        flags += [f"-DCLIENT={level}", f"-DOLDEST={told}", kit.companion("cudart", release.cuda)]
        has_newer = self.binding == "linked" and release >= (9, 5) and not self.is_real
        if self.note("newer function", has_newer):
            flags.append("-DNEWER_FUNCTION")
        if self.note("opens cufft", not is_framework and self.chance(0.3)):
            flags.append(f'-DOPENS_COMPANION="{kit.companion("cufft", release.cuda).name}"')
        if not self.is_windows:
            wheels = [f"$ORIGIN/../nvidia/{name}/lib" for name in ("cudnn", "cublas", "other")]
            folders = ["$ORIGIN/bundle"] * (self.binding == "bundled")
            folders += (wheels if self.is_python else ["$ORIGIN/lib"]) * bool(self.own_path)
            tags = "disable" if self.own_path == "rpath" else "enable"
            flags += [f"-Wl,--{tags}-new-dtags,-rpath,{joined(*folders)}"] * bool(folders)
        client = (
            self.make_python(flags, is_framework) if self.is_python else self.make_program(flags)
        )
        if self.binding == "bundled":
            put(front, client.parent / ("" if self.is_windows else "bundle"))

    def make_program(self, flags):
        if self.note("behind a library", self.chance(0.4)):
            library = self.kit.build("net.dll" if self.is_windows else "libnet.so", *flags)
            put(library, self.home)
            flags = [
                library,
                "-Wl,--allow-shlib-undefined",
                "-Wl,--enable-new-dtags,-rpath,$ORIGIN",
            ]
            flags = flags[: 1 if self.is_windows else None]
        program = put(self.kit.build("app.exe", "-DMAIN", *flags), self.home)
        self.program, self.target = [program], self.pick([program, self.home])
        return program

    def make_python(self, flags, is_framework):
        name = "libtensorflow_framework.so.2" if is_framework else "libnet.so"
        client = put(
            self.kit.build(name, *flags), self.packages / name[3:].split("_")[0].split(".")[0]
        )
        if is_framework:
            major, minor, cuda = self.release.major, self.facts["oldest"], self.release.cuda
            record = self.packages / "tensorflow-2.18.0.dist-info"
            record.mkdir()
            pin = f"nvidia-cudnn-cu{cuda}=={major}.{minor}.0.1"
            (record / "METADATA").write_text(f"Version: 2.18.0\nRequires-Dist: {pin}\n")
        script = self.root / "app.py"
        lines = f"import ctypes, sys\nsys.exit(ctypes.CDLL({str(client)!r}).work())\n"
        script.write_text(lines)
        self.program, self.target = (
            [self.python, script],
            self.pick([self.home, self.python, script]),
        )
        return client

    def place_cudnn(self, name, release, folder):
        finds_parts = self.note(f"{name} finds its parts", self.chance(0.85))
        parts = self.kit.put_cudnn(release, folder, finds_parts)
        front = folder / self.kit.name("cudnn", release.major)
        if not self.is_windows and self.chance(0.8):
            (folder / "libcudnn.so").symlink_to(front.name)
        if not self.is_windows and self.note(f"{name} has whole names", self.chance(0.3)):
            for file in parts:
                whole = f"{file}.{release.minor}.{self.kit.patch_of(release)}"
                file.symlink_to(file.rename(whole).name)
        fault = self.random.choices([None, "missing", "damaged", "mixed"], [12, 1, 1, 1])[0]
        index = self.random.randrange(1, len(parts))
        if self.note(f"{name} fault", fault and (fault, parts[index].name)):
            file = parts[index].resolve()
            file.unlink()
            others = [r for r in self.kit.releases if r.major == release.major and r != release]
            if fault == "mixed" and others:
                mixed = self.kit.part(others[0], PARTS[release.major][index])
                put(mixed, self.root / "scratch").rename(file)
            elif fault != "missing":
                file.write_bytes(b"not a library" * 99)
        cublas = self.somewhere(f"{name}'s cuBLAS", "cublas")
        for stem in ("cublas", "cublasLt"):
            put(self.kit.companion(stem, release.cuda), cublas)

    def place_libraries(self):
        first = self.somewhere("cuDNN", "cudnn")
        releases = self.kit.releases
        self.place_cudnn("it", self.note("it", self.pick([self.release] * 12 + [*releases])), first)
        second = self.somewhere("other cuDNN", "cudnn")
        if second != first and self.chance(0.5):
            self.place_cudnn("other", self.note("other", self.pick(releases)), second)
        for stem in ("cudart", "cufft"):
            put(self.kit.companion(stem, self.release.cuda), self.somewhere(stem, "other"))
        if self.is_windows and self.note("zlib", self.chance(0.7)):
            put(self.kit.zlib(), self.somewhere("zlib's folder", "other"))
        if self.note("CUDNN_PATH", self.chance(0.7)):
            self.variables["CUDNN_PATH"] = self.shown(self.root / "named")
        if self.note("shim on the path", self.binding != "parts" and self.chance(0.15)):
            level = self.release.major
            dlls = BUILD / f"windows/stage/lib/cudnnshim/v{level}/bin"
            self.path.insert(0, dlls if self.is_windows else shim(level).parent)

    def make_machine(self):
        # Real cuDNN does not start without one, and only its 8 runs on 6.1.
        gpus = (["86"] * 4 if self.is_real else [None]) + ["86", "86", "86", "61", "61,86"]
        gpus = self.note("GPUs", self.pick(gpus))
        if gpus is None:
            return
        driver = self.note("driver", self.pick([13000] * 5 + [12040, 11080]))
        self.variables |= {"FAKE_GPUS": gpus, "FAKE_CUDA": driver}
        if gpus == "61,86":
            visible = self.note("visible", self.pick("01"))
            self.variables |= {"CUDA_VISIBLE_DEVICES": visible, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        states = ["sound", "stub", "upgraded", "no NVML"]
        state = self.note("driver's state", self.random.choices(states, [14, 1, 1, 2])[0])
        if state == "stub":
            self.path.append(put(self.kit.driver(34), self.root / "stubs").parent)
        if state == "upgraded":
            self.variables["FAKE_NVML_STATUS"] = 18
        self.path.append(
            put(self.kit.driver(803 * (state == "upgraded")), self.root / "gpu").parent
        )
        if state != "no NVML":
            self.path.append(BUILD / "windows/tests/fake_nvml" if self.is_windows else NVML)

    def shown(self, path):
        return windows(path) if self.is_windows else path

    def start(self, *command, **variables):
        options = {"check": False, "cwd": self.root, **self.variables, **variables}
        if self.is_windows:
            # With Wine's debugger attached, a crash can end with code 0.
            return wine(*command, path=self.path, WINEDLLOVERRIDES="winedbg.exe=d", **options)
        return run(*command, LD_LIBRARY_PATH=joined(*self.path), **options)

    def start_after(self, fixes, **variables):
        """Pastes the commands into a shell, and starts the program unless one of them does."""
        steps = [step for fix in fixes for step in fix.split(" && ")]
        starts = [step for step in steps if "cudnnshim run " in step]
        steps = [step for step in steps if step not in starts]
        if self.is_windows:
            lines = [*steps, f'"{windows(self.program[0])}"', "exit %errorlevel%"]
            (self.root / "fix.bat").write_text("\n".join(lines).replace(windows(self.root), "%CD%"))
            return self.start("cmd", "/c", "fix.bat")
        program = shlex.join(map(str, self.program))
        last = starts[0].replace("PROGRAM", program) if starts else program
        return self.start("sh", "-c", " && ".join([*steps, last]), **variables)
