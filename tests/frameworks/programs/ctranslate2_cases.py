"""The encoder of a small Whisper, whose two convolutions are all that CTranslate2 has cuDNN do."""

import tempfile
from functools import partial
from itertools import product

import ctranslate2
import numpy
from cases import run_all
from ctranslate2.specs import WhisperSpec

WIDTH = 64
WORDS = ["<|endoftext|>", "<|startoftranscript|>", "<|nospeech|>", "<|notimestamps|>"]


def ones(*sizes):
    return numpy.ones(sizes, "float32")


def save_whisper(folder):
    model = WhisperSpec(1, 2, 1, 2)
    encoder, decoder = model.encoder, model.decoder
    across = decoder.layer[0].attention
    weights = [(encoder.conv1, WIDTH, 80, 3), (encoder.conv2, WIDTH, WIDTH, 3)]
    weights += [(decoder.projection, len(WORDS), WIDTH)]
    weights += [(each, n * WIDTH, WIDTH) for each, n in zip(across.linear, (1, 2, 1), strict=True)]
    norms = [across.layer_norm]
    for half in (encoder, decoder):
        attention, ffn = half.layer[0].self_attention, half.layer[0].ffn
        weights += [(attention.linear[0], 3 * WIDTH, WIDTH), (attention.linear[1], WIDTH, WIDTH)]
        weights += [(ffn.linear_0, WIDTH, WIDTH), (ffn.linear_1, WIDTH, WIDTH)]
        norms += [half.layer_norm, attention.layer_norm, ffn.layer_norm]
        half.position_encodings.encodings = ones(1500, WIDTH)
    for layer, *sizes in weights:
        layer.weight, layer.bias = ones(*sizes), ones(sizes[0])
    for norm in norms:
        norm.gamma, norm.beta = ones(WIDTH), ones(WIDTH)
    decoder.embeddings.weight = ones(len(WORDS), WIDTH)
    model.register_vocabulary(WORDS)
    model.validate()
    model.optimize()
    model.save(folder)


def encode(folder, dtype, batch):
    model = ctranslate2.models.Whisper(folder, device="cuda", compute_type=dtype)
    model.encode(ctranslate2.StorageView.from_array(ones(batch, 80, 3000)))


with tempfile.TemporaryDirectory() as saved:
    save_whisper(saved)
    kinds = product(("float32", "float16", "bfloat16", "int8_float16"), (1, 8))
    run_all({f"convolution/{t}/batch={n}": partial(encode, saved, t, n) for t, n in kinds})
