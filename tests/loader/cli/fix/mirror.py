"""Stand-ins for NVIDIA's packages: a folder of wheels, and a local server of archives."""

import contextlib
import functools
import hashlib
import http.server
import io
import json
import shutil
import tarfile
import tempfile
import threading
import zipfile
from pathlib import Path

from harness import BUILD
from stand_ins import PARTS, Release, StandIns, scratch

CUDNNS = (
    *(Release(8, 6, 11, 35), Release(8, 7, 11, 35), Release(8, 9, 11, 50), Release(8, 9, 12, 50)),
    *(Release(9, 2, 11, 50), Release(9, 6, 12, 50), Release(9, 10, 12, 50)),
    *(Release(9, 16, 12, 75), Release(9, 16, 13, 75)),
)
# The wheel, the key in the manifests, and the libraries.
COMPANIONS = (
    ("cublas", "libcublas", ("cublas", "cublasLt")),
    ("cuda-runtime", "cuda_cudart", ("cudart",)),
    ("cufft", "libcufft", ("cufft",)),
    ("cuda-nvrtc", "cuda_nvrtc", ("nvrtc",)),
)


def files_of(kit, release):
    return [kit.front(release), *(kit.part(release, part) for part in PARTS[release.major])]


def write_wheel(folder, name, version, below, files, needs=None):
    stem = f"{name.replace('-', '_')}-{version}"
    entries = {f"nvidia/{below}/{file.name}": file.read_bytes() for file in files}
    record = f"{stem}.dist-info"
    entries[f"{record}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    entries[f"{record}/METADATA"] += f"Requires-Dist: {needs}\n" if needs else ""
    entries[f"{record}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    entries[f"{record}/RECORD"] = "".join(f"{each},,\n" for each in [*entries, f"{record}/RECORD"])
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        for each, contents in entries.items():
            wheel.writestr(each, contents)


@functools.cache
def wheels(is_windows=False, cudnns=CUDNNS):
    kit, folder = StandIns(is_windows), Path(tempfile.mkdtemp(dir=scratch().name))
    libraries = "bin" if is_windows else "lib"
    for release in cudnns:
        name, version = f"nvidia-cudnn-cu{release.cuda}", f"{release.major}.{release.minor}.0.1"
        cublas = f"nvidia-cublas-cu{release.cuda}".removesuffix("-cu13")
        write_wheel(folder, name, version, f"cudnn/{libraries}", files_of(kit, release), cublas)
    for wheel, _, stems in COMPANIONS:
        for cuda in (11, 12, 13):
            name, below = f"nvidia-{wheel}-cu{cuda}", f"{wheel.replace('-', '_')}/{libraries}"
            if cuda == 13:
                name, below = f"nvidia-{wheel}", "cu13/" + ("bin/x86_64" if is_windows else "lib")
            files = [kit.companion(stem, cuda) for stem in stems]
            write_wheel(folder, name, f"{cuda - (wheel == 'cufft')}.1", below, files)
    return folder


def packed(entries, is_windows):
    """`entries` has bytes for a file, and text for a link."""
    packed = io.BytesIO()
    if is_windows:
        with zipfile.ZipFile(packed, "w") as archive:
            for name, contents in entries.items():
                archive.writestr(name, contents)
        return packed.getvalue()
    with tarfile.open(fileobj=packed, mode="w:xz", preset=0) as archive:
        for name, contents in entries.items():
            member = tarfile.TarInfo(name)
            if isinstance(contents, str):
                member.type, member.linkname = tarfile.SYMTYPE, contents
            else:
                member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents) if member.isfile() else None)
    return packed.getvalue()


class Archives:
    """`pages` is what the server has. `faults` has, for the end of a path, what goes wrong."""

    def __init__(self, is_windows=False, cudnns=CUDNNS, more=None):
        self.kit, self.is_windows, self.more = StandIns(is_windows), is_windows, more or {}
        self.pages, self.faults, self.asked, self.manifests = {}, {}, [], {}
        self.platform = "windows-x86_64" if is_windows else "linux-x86_64"
        for release in cudnns:
            version, files = f"{release.major}.{release.minor}.0", files_of(self.kit, release)
            builds = self.product("cudnn", version, "cudnn").setdefault(self.platform, {})
            builds[f"cuda{release.cuda}"] = self.add("cudnn", "cudnn", version, release.cuda, files)
        for _, key, stems in COMPANIONS:
            for cuda, version in ((11, "11.8.0"), (12, "12.9.1"), (13, "13.0.2")):
                files = [self.kit.companion(stem, cuda) for stem in stems]
                build = self.add("cuda", key, version, cuda, files)
                self.product("cuda", version, key)[self.platform] = build
        for (folder, name), manifest in self.manifests.items():
            self.pages[folder + name] = json.dumps(manifest).encode()
            self.pages[folder] = self.pages.get(folder, b"") + f"<a href='{name}'></a>\n".encode()

    def product(self, product, version, key):
        name = (f"/{product}/redist/", f"redistrib_{version}.json")
        manifest = self.manifests.setdefault(name, {"release_label": version})
        return manifest.setdefault(key, {"version": f"{version}.1"})

    def add(self, product, key, version, cuda, files):
        top = f"{key}-{self.platform}-{version}.1_cuda{cuda}-archive"
        entries = {f"{top}/LICENSE": b"Terms", **self.more}
        for file in files:
            if self.is_windows:
                entries[f"{top}/bin/{'x64/' * (cuda == 13)}{file.name}"] = file.read_bytes()
            else:
                whole = f"{file.name}.{version.partition('.')[2]}"
                entries |= {
                    f"{top}/lib/{whole}": file.read_bytes(),
                    f"{top}/lib/{file.name}": whole,
                }
                entries[f"{top}/lib/stubs/{file.name}"] = b"only for linking"
        path = f"{key}/{self.platform}/{top}.{'zip' if self.is_windows else 'tar.xz'}"
        contents = self.pages[f"/{product}/redist/{path}"] = packed(entries, self.is_windows)
        digest = hashlib.sha256(contents).hexdigest()
        return {"relative_path": path, "sha256": digest, "size": str(len(contents))}

    def downloads(self):
        return [path.rpartition("/")[2] for path in self.asked if "-archive" in path]

    def answer(self, request):
        self.asked.append(request.path)
        page = self.pages.get(request.path)
        fault = next((f for end, f in self.faults.items() if request.path.endswith(end)), None)
        if page is None or isinstance(fault, int):
            return request.send_error(fault or 404)
        if callable(fault):
            fault()
        request.send_response(200)
        request.send_header("Content-Length", str(len(page)))
        request.end_headers()
        request.wfile.write({"cut": page[:99], "changed": page[::-1]}.get(fault, page))

    @contextlib.contextmanager
    def served(self):
        """Gives the address."""
        answer = self.answer

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                answer(self)

            def log_message(self, *_):
                pass

        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()


@functools.cache
def programs(*names):
    """A folder for PATH, with just these and the few that every Linux has."""
    folder = Path(tempfile.mkdtemp(dir=scratch().name))
    for name in (
        "sh",
        "env",
        "dirname",
        "mv",
        "ln",
        "mkdir",
        "sha256sum",
        "xz",
        "patchelf",
        *names,
    ):
        own = BUILD / "venv/bin" / name
        (folder / name).symlink_to(own if own.exists() else shutil.which(name))
    return folder


def only_from(folder):
    """The variables that keep pip and uv to a folder of wheels."""
    return {
        **{"PIP_CONFIG_FILE": "/dev/null", "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": folder},
        **{"UV_NO_CONFIG": 1, "UV_OFFLINE": 1, "UV_FIND_LINKS": folder, "UV_NO_CACHE": 1},
    }
