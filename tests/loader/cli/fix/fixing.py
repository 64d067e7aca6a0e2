"""A user with a home folder, a few programs, and clients that are made of stand-ins."""

import json

from harness import NVML, PACKAGES, TOOL, joined, run, venv
from mirror import only_from, programs, wheels
from stand_ins import Release, StandIns, put

KIT = StandIns()
KEPLERS, EIGHT = Release(8, 6, 11, 35), Release(8, 9, 12, 50)
OLD_NINE, NINE = Release(9, 2, 11, 50), Release(9, 6, 12, 50)


def client_flags(release, *more):
    links = more or [KIT.front(release)]
    return [
        f"-DCLIENT={release.major}",
        "-DOLDEST=0",
        KIT.companion("cudart", release.cuda),
        *links,
    ]


class User:
    def __init__(self, home):
        self.home, self.store = home, home / ".cudnnshim"
        self.variables = {"HOME": home, "CUDNNSHIM_STORE": "", **only_from(wheels())}
        self.has("uv", "python3")

    def has(self, *names):
        self.variables["PATH"] = programs(*names)

    def has_gpu(self, gpu, driver):
        path = joined(put(KIT.driver(), self.home / "driver").parent, NVML)
        self.variables |= {"FAKE_GPUS": gpu, "FAKE_CUDA": driver, "LD_LIBRARY_PATH": path}

    def run(self, *command, **options):
        return run(*command, **{"check": False, "cwd": self.home} | self.variables | options)

    def fix(self, *words, **options):
        # The stand-ins cannot convolve.
        return self.run(TOOL, "fix", "--yes", "--no-gpu-test", *words, **options)

    def problems(self, *words):
        report = json.loads(self.run(TOOL, "doctor", "--json", "--no-gpu-test", *words).stdout)
        return [each for each in report["findings"] if each["severity"] == "problem"]

    def program(self, release, *links, folder="app", own_path="$ORIGIN/lib"):
        flags = client_flags(release, *links) + [f"-Wl,-rpath,{own_path}"] * bool(own_path)
        return put(KIT.build("prog", "-DMAIN", *flags), self.home / folder)

    def package(self, release, *links, name="net", folder="env"):
        """Returns the command that uses it."""
        root = self.home / folder
        python = root / "bin/python" if root.exists() else venv(root)
        file = put(KIT.build("libnet.so", *client_flags(release, *links)), root / PACKAGES / name)
        return python, "-B", "-c", "import ctypes, sys; exit(ctypes.CDLL(sys.argv[1]).work())", file

    def stored(self):
        lines = self.run(TOOL, "store", check=True).stdout.splitlines()[1:]
        return dict(line.strip().split(",")[0].split(": ") for line in lines if ": " in line)


def put_all(release, folder):
    KIT.put_cudnn(release, folder)
    for stem in ("cublas", "cublasLt", "cudart"):
        put(KIT.companion(stem, release.cuda), folder)
    return folder


def tensorflow(user, release, oldest):
    command = user.package(release, f'-DOPENS="libcudnn.so.{release.major}"', name="tensorflow")
    file = command[-1].rename(command[-1].with_name("libtensorflow_framework.so.2"))
    record = file.parent.with_name("tensorflow-2.18.0.dist-info")
    record.mkdir()
    pin = f"nvidia-cudnn-cu{release.cuda}=={oldest}.0.1"
    (record / "METADATA").write_text(f"Version: 2.18.0\nRequires-Dist: {pin}\n")
    return *command[:-1], file
