"""CTranslate2. It makes one of its cuDNN calls, and runs a small Whisper encoder.

With the argument `gpu`, the encoder runs there and on the CPU.
"""

import ctypes
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import ctranslate2
import numpy
from ctranslate2.specs import WhisperSpec, model_spec

WIDTH, WORDS = 16, ["<|endoftext|>", "<|startoftranscript|>", "<|notimestamps|>", "<|nospeech|>"]
random = numpy.random.default_rng(1)


def fill(layer, path, value):
    """Gives a weight the shape that its place in the model asks for."""
    *_, owner, name = path.split("/")
    if value is not None and name != "encodings":
        return
    rows = {"embeddings": len(WORDS), "projection": len(WORDS), "position_encodings": 1500}
    joined = {"self_attention/linear_0": 3, "/attention/linear_1": 2}
    count = rows.get(owner, WIDTH * next((n for part, n in joined.items() if part in path), 1))
    rest = {"conv1": (80, 3), "conv2": (WIDTH, 3)}.get(owner, (WIDTH,))
    shape = (count,) if name in ("gamma", "beta") else (count, *rest)
    setattr(layer, name, random.normal(scale=0.2, size=shape).astype("float32"))


def error_on(device):
    spec = WhisperSpec(1, 2, 1, 2)
    model_spec.visit_spec(spec, fill)
    spec.register_vocabulary(WORDS)
    spec.validate()
    sound = ctranslate2.StorageView.from_array(random.normal(size=(1, 80, 3000)).astype("float32"))
    with tempfile.TemporaryDirectory() as folder:
        spec.save(folder)
        models = [ctranslate2.models.Whisper(folder, device=name) for name in ("cpu", device)]
    expected, actual = (numpy.array(model.encode(sound, to_cpu=True)) for model in models)
    return abs(expected - actual).max() / abs(expected).max()


def imported(name):
    """The function that CTranslate2's own library would call, which it does only on a GPU."""
    line = next(line for line in mappings() if "/libctranslate2" in line)
    table = subprocess.check_output(["readelf", "-rW", line[line.find("/") :]], text=True)
    offset = re.search(rf"^(\w+) .* {name}\b", table, re.MULTILINE)[1]
    slot = ctypes.c_void_p.from_address(int(line.partition("-")[0], 16) + int(offset, 16))
    return ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(slot.value)


def mappings():
    return Path("/proc/self/maps").read_text().splitlines()


print(f"tensor={imported('cudnnCreateTensorDescriptor')(ctypes.byref(ctypes.c_void_p()))}")
print(f"error={error_on('cuda' if 'gpu' in sys.argv else 'cpu')}")
for line in mappings():
    if "libcudnn_" in line:
        print("mapped=" + line[line.find("/") :])
