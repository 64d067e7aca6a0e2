"""python -c THIS MODULE STAGE SCRATCH: what a framework does by itself. For Python 3.5 on.

Each probe is a generator. Up to its first `yield` it loads the framework and tells of its build,
and it yields whether that is one for CUDA. The rest is a small convolution on the GPU.
"""

import sys

sys.path[:] = [folder for folder in sys.path if folder]  # Nothing from the working folder.

import os  # noqa: E402
import re  # noqa: E402
from importlib import import_module  # noqa: E402
from importlib.util import find_spec  # noqa: E402
from typing import Any, Iterator  # noqa: E402

MODULE, STAGE, SCRATCH = sys.argv[1:]
LIBRARY = r"(?i)\.so\b|\bdll\b|cudnn|cublas"
IMAGES, FILTERS = (2, 8, 8, 8), (8, 8, 3, 3)


def tell(kind: str, text: object = "") -> None:
    os.write(1, ("\0cudnnshim " + kind + " " + str(text) + "\0").encode(errors="replace"))


def ones(*sizes: int) -> Any:
    return import_module("numpy").ones(sizes, "float32")


def require_gpu(has_one: object) -> None:
    if not has_one:
        raise RuntimeError("it finds no GPU")


def torch() -> Iterator[bool]:
    torch = import_module("torch")
    if torch.version.cuda and torch.backends.cudnn.is_available():
        tell("cudnn", ".".join(map(str, torch._C._cudnn.getCompileVersion())))
    yield bool(torch.version.cuda)
    torch.backends.cudnn.version()  # It refuses an older release only here, and in its RNNs.
    x, w = (torch.ones(each, device="cuda", requires_grad=True) for each in (IMAGES, FILTERS))
    y = torch.nn.functional.conv2d(x, w).view(16, -1)
    y.mm(y.t()).sum().backward()
    torch.cuda.synchronize()


def tensorflow() -> Iterator[bool]:
    tf = import_module("tensorflow")
    yield tf.test.is_built_with_cuda()
    old = getattr(getattr(tf, "compat", tf), "v1", tf)
    with tf.Graph().as_default(), tf.device("/gpu:0"):
        # Values that are fed cannot be folded into constants on the CPU.
        values = [ones(*IMAGES), ones(*reversed(FILTERS))]
        x, w = (old.placeholder("float32", each.shape) for each in values)
        y = tf.nn.conv2d(x, w, [1] * 4, "VALID")
        with old.Session() as session:
            require_gpu(any(each.device_type == "GPU" for each in session.list_devices()))
            session.run([y, tf.gradients(y, [x, w])], {x: values[0], w: values[1]})


def jax() -> Iterator[bool]:
    try:
        jax = import_module("jax")
        jax.devices()
    finally:
        # Only an extension knows this, and it is most wanted when JAX has refused its cuDNN.
        for package in ("jax_cuda13_plugin", "jax_cuda12_plugin", "jaxlib.cuda"):
            try:
                tell("cudnn", import_module(package + "._versions").cudnn_build_version())
                break
            except ImportError:
                continue
    yield any(map(find_spec, ("jax_plugins", "jaxlib.cuda")))
    x, w = (jax.device_put(ones(*each), jax.devices("cuda")[0]) for each in (IMAGES, FILTERS))
    y, backward = jax.vjp(lambda x, w: jax.lax.conv(x, w, (1, 1), "VALID"), x, w)
    backward(y)[0].block_until_ready()


def onnxruntime() -> Iterator[bool]:
    ort, provider = import_module("onnxruntime"), "CUDAExecutionProvider"
    yield provider in ort.get_available_providers()

    def field(number: int, *parts: bytes) -> bytes:
        return bytes([number << 3 | 2, len(b"".join(parts))]) + b"".join(parts)

    # An ONNX model as protobuf: y = Conv(x, w) of floats, in IR version 4 and operator set 9.
    graph = [field(1, field(1, b"x"), field(1, b"w"), field(2, b"y"), field(4, b"Conv"))]
    for number, name in ((11, b"x"), (11, b"w"), (12, b"y")):
        graph.append(field(number, field(1, name), field(2, field(1, b"\x08\x01"))))
    model = b"\x08\x04" + field(8, b"\x10\x09") + field(7, field(2, b"probe"), *graph)
    session = ort.InferenceSession(model, providers=[provider])
    if provider not in session.get_providers():
        raise RuntimeError("it has fallen back to the CPU")
    session.disable_fallback()
    session.run(None, {"x": ones(*IMAGES), "w": ones(*FILTERS)})


def ctranslate2() -> Iterator[bool]:
    ct = import_module("ctranslate2")
    try:
        ct.get_supported_compute_types("cuda")
    except (ValueError, RuntimeError) as error:
        if "not compiled with" in str(error):
            yield False
    yield True
    # Only its speech models convolve, so this is the smallest Whisper.
    spec, width = ct.specs.WhisperSpec(1, 2, 1, 2), 64
    encoder, decoder = spec.encoder, spec.decoder
    across = decoder.layer[0].attention
    layers = [(encoder.conv1, width, 80, 3), (encoder.conv2, width, width, 3)]  # type: list[Any]
    layers += [(across.linear[i], n * width, width) for i, n in enumerate((1, 2, 1))]
    norms = [across.layer_norm]
    for half in (encoder, decoder):
        attention, ffn = half.layer[0].self_attention, half.layer[0].ffn
        layers.append((attention.linear[0], 3 * width, width))
        layers += [
            (each, width, width) for each in (attention.linear[1], ffn.linear_0, ffn.linear_1)
        ]
        norms += [half.layer_norm, attention.layer_norm, ffn.layer_norm]
        half.position_encodings.encodings = ones(1500, width)
    words = ["<|endoftext|>", "<|startoftranscript|>", "<|nospeech|>", "<|notimestamps|>"]
    for layer, *sizes in [*layers, (decoder.projection, len(words), width)]:
        layer.weight, layer.bias = ones(*sizes), ones(sizes[0])
    for norm in norms:
        norm.gamma = norm.beta = ones(width)
    decoder.embeddings.weight = ones(len(words), width)
    spec.register_vocabulary(words)
    try:
        spec.validate()
    except ValueError as error:
        raise TypeError("this release's models have other parts") from error
    spec.save(SCRATCH)
    model = ct.models.Whisper(SCRATCH, device="cuda")
    model.encode(ct.StorageView.from_array(ones(1, 80, 3000)), to_cpu=True)


def paddle() -> Iterator[bool]:
    paddle = import_module("paddle")
    yield paddle.is_compiled_with_cuda()
    paddle.set_device("gpu")
    x, w = (paddle.to_tensor(ones(*each), stop_gradient=False) for each in (IMAGES, FILTERS))
    y = paddle.nn.functional.conv2d(x, w)
    paddle.matmul(y, y).sum().backward()
    w.grad.numpy()


def cupy() -> Iterator[bool]:
    cupy = import_module("cupy")
    yield True
    x, w, y = (cupy.ones(each, "float32") for each in (IMAGES, FILTERS, (2, 8, 6, 6)))
    y.dot(y).get()
    try:
        import_module("cupy.cuda.cudnn")  # This loads one from ~/.cupy.
        cudnn = import_module("cupy.cudnn")
    except ImportError:
        tell("without_cudnn")
        return
    geometry = ((0, 0), (1, 1), (1, 1), 1)
    options = {"auto_tune": False, "tensor_core": "auto"}
    cudnn.convolution_forward(x, w, None, y, *geometry, **options)
    cudnn.convolution_backward_data(w, y, None, x, *geometry, deterministic=False, **options)
    x.get()


def has_reason_of_its_own(error: Exception, text: str, is_loaded: bool) -> bool:
    """Whether the failure says nothing of the GPU's libraries."""
    if re.search(r"(?i)out.of.memory|ALLOC_FAILED|RESOURCE.?EXHAUSTED|busy or unavailable", text):
        return True
    if is_loaded and not isinstance(error, ImportError):
        return isinstance(error, (AttributeError, TypeError))
    return not re.search(LIBRARY, text)


def main() -> None:
    # Another program may be using the GPU, and nothing is to be left behind.
    os.environ.update(TF_FORCE_GPU_ALLOW_GROWTH="true", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    os.environ.update(dict.fromkeys(("CUPY_CACHE_DIR", "KERAS_HOME", "TMPDIR"), SCRATCH))
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    os.environ["TF_CPP_VMODULE"] = "dso_loader=1"  # Or it does not say why a library fails.
    if STAGE == "load":
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    if sys.platform != "win32":
        resource = import_module("resource")
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    tell("started")
    probe, is_loaded = globals()[MODULE](), False
    try:
        is_for_cuda = next(probe)
        is_loaded = True
        tell("loaded" if is_for_cuda else "for_cpu")
        if is_for_cuda and STAGE == "run":
            next(probe, None)
            tell("ran")
    except Exception as error:
        text = type(error).__name__ + ": " + str(error)
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        gist = " ".join(lines[:1] + [line for line in lines[1:] if re.search(LIBRARY, line)][:1])
        tell("gave_up" if has_reason_of_its_own(error, text, is_loaded) else "failed", gist[:400])
    tell("ended")
    os._exit(0)  # Some take long to shut down, or crash then.


main()
