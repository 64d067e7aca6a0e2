"""A short seeded libFuzzer run of each file reader, under ASan and UBSan."""

import re
import struct

import pytest
from harness import MINGW, ROOT, library, run

pytestmark = pytest.mark.sanitizers
SOURCE = "int answer = 42;"
SMALL = ("-nostdlib", "-s")


def seed_elf(corpus):
    for style in ("gnu", "sysv"):
        library(corpus / style, SOURCE, *SMALL, f"-Wl,--hash-style={style},-z,noseparate-code")


def seed_pe(corpus):
    script = corpus.parent / "label.rc"
    script.write_text(
        '1 VERSIONINFO { BLOCK "StringFileInfo" { BLOCK "0" { VALUE "FileVersion", "9.1.0" } } }'
    )
    run("x86_64-w64-mingw32-windres", script, label := script.with_suffix(".o"))
    source = SOURCE + "void Sleep(int); void nap(void) { Sleep(1); }"
    library(corpus / "seed.dll", source, label, *SMALL, "-lkernel32", compiler=MINGW)


def seed_fatbin(corpus):
    entries = b"".join(
        struct.pack("<HHIQ8xHHI16x", kind, 0, 48, 0, 2, 8, architecture)
        for kind, architecture in ((2, 75), (1, 90))
    )
    (corpus / "seed").write_bytes(2 * (struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 96) + entries))


@pytest.mark.parametrize("seed", [seed_elf, seed_pe, seed_fatbin])
def test_a_reader_survives(tmp_path, seed):
    name = seed.__name__.removeprefix("seed_")
    (tmp_path / "corpus").mkdir()
    seed(tmp_path / "corpus")
    sources = (
        ROOT / f"{folder}/{name}.cpp" for folder in ("tests/loader/formats/fuzz", "loader/formats")
    )
    flags = ("-std=c++20", "-O1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover")
    run("clang++", *flags, f"-I{ROOT}", *sources, "-o", tmp_path / "fuzzer")
    limits = ("-seed=1", "-runs=60000", "-timeout=10", "-malloc_limit_mb=128")
    done = run(tmp_path / "fuzzer", *limits, "corpus", cwd=tmp_path)
    first, *_, last = map(int, re.findall(r" cov: (\d+)", done.stderr))
    assert last > first
