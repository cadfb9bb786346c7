"""dimc on a CUDA device against eager PyTorch: the decomposed norms, their gradients, and whole models.

Inputs and outputs stay on the device. Both sides compute f32 products in f32, so PyTorch's TF32 is off.
"""

import copy
import statistics
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import networks
import torch
import transformers
from measure import Bench, figure, print_head, print_row, print_summary
from torch import Tensor, nn
from torch.nn import functional as tf

import dimc

TYPES = {"f32": torch.float32, "f16": torch.float16}
# Of the distance from the result in f64 (norms) or in f32 (models), relative to that result's length.
NORM_TOLERANCE = {"f32": 1e-5, "f16": 1e-3}
MODEL_TOLERANCE = {"f32": 1e-3, "f16": 5e-2}


def median_ms(function: Callable[[], Any]) -> float:
    """The time of one call among many in a row, by the device's clock: the median of five such series."""

    def series(calls: int) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(calls):
            function()
        end.record()
        end.synchronize()
        return start.elapsed_time(end) / calls

    series(3)
    calls = max(3, round(10 / series(3)))
    return statistics.median(series(calls) for _ in range(5))


def dimc_ms(name: str, model: Path, inputs: list[Tensor], wanted: Sequence[Tensor], tolerance: float) -> float:
    """Checks the results first. The timed runs write into given outputs, and so do not wait for the device."""
    program = dimc.load(model).compile(device="cuda")
    outputs = [torch.from_dlpack(output).clone() for output in program.run(inputs)]
    for ours, exact in zip(outputs, wanted, strict=True):
        error = float((ours.double() - exact).norm() / exact.double().norm())
        if not error <= tolerance:
            raise AssertionError(f"{name}: a result is off by {error:.2g} of its length")
    return median_ms(partial(program.run, inputs, outputs))


class Norm(NamedTuple):
    """A function of x, a scale and a bias, which lie along `axis`. All other sizes are symbolic."""

    name: str
    shape: tuple[int, ...]
    axis: int
    ir: str
    peer: Callable[[Tensor, Tensor, Tensor], Tensor]


def channels_last(peer: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    return lambda x, scale, bias: peer(x.permute(0, 3, 1, 2), scale, bias).permute(0, 2, 3, 1)


def batch_norm(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return tf.batch_norm(x, None, None, scale, bias, training=True)


def group_norm(x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
    return tf.group_norm(x, 32, scale, bias)


def layer_norm(name: str, shape: tuple[int, int]) -> Norm:
    return Norm(name, shape, 1, "%y = layer_norm(%x, %scale, %bias)", lambda x, s, b: tf.layer_norm(x, s.shape, s, b))


# Each x is several times the size of an H100's last cache, or at least its size in f16.
IMAGES, LAST, TOKENS = (64, 256, 56, 56), (64, 56, 56, 256), (65536, 1024)
BATCH_NORM = "%y = batch_norm(%x, %bias, %scale, %scale, %bias)"
GROUP_NORM = "group_norm(%x, %scale, %bias) {groups = 32"
TRAINED = [
    Norm("batch norm, training", IMAGES, 1, BATCH_NORM, batch_norm),
    Norm("batch norm, training, NHWC", LAST, 3, BATCH_NORM + ' {data_format = "NHWC"}', channels_last(batch_norm)),
    Norm("group norm", IMAGES, 1, f"%y = {GROUP_NORM}}}", group_norm),
    layer_norm("layer norm", TOKENS),
]
NORMS = [
    Norm(
        "batch norm, inference",
        IMAGES,
        1,
        BATCH_NORM + " {is_test = true}",
        lambda x, s, b: tf.batch_norm(x, b, s, s, b),
    ),
    *TRAINED,
    layer_norm("layer norm, short rows", (1 << 20, 64)),
    layer_norm("layer norm, long rows", (8192, 8192)),
    Norm("group norm, NHWC", LAST, 3, f'%y = {GROUP_NORM}, data_format = "NHWC"}}', channels_last(group_norm)),
    Norm("group norm and SiLU", IMAGES, 1, f"%n = {GROUP_NORM}}} %y = silu(%n)", lambda *x: tf.silu(group_norm(*x))),
    Norm(
        "instance norm",
        IMAGES,
        1,
        "%y = instance_norm(%x, %scale, %bias)",
        lambda x, s, b: tf.instance_norm(x, weight=s, bias=b),
    ),
    Norm("RMS norm", (16384, 4096), 1, "%y = rms_norm(%x, %scale)", lambda x, s, _: tf.rms_norm(x, s.shape, s, 1e-5)),
    Norm("softmax", TOKENS, 1, "%y = softmax(%x) {axis = 1}", lambda x, *_: tf.softmax(x, 1)),
]


def write_norm(path: Path, norm: Norm, dtype: str) -> Path:
    channels = norm.shape[norm.axis]
    dims = ", ".join(str(channels) if axis == norm.axis else "ABCD"[axis] for axis in range(len(norm.shape)))
    vector = f"{dtype}[{channels}]"
    path.write_text(f"func @main(%x: {dtype}[{dims}], %scale: {vector}, %bias: {vector}) {{ {norm.ir} return %y }}")
    return path


def norm_inputs(norm: Norm, dtype: str) -> list[Tensor]:
    vectors = (0.5 + torch.rand(norm.shape[norm.axis], device="cuda") for _ in range(2))
    return [part.to(TYPES[dtype]) for part in (torch.randn(norm.shape, device="cuda"), *vectors)]


def shape_text(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape))


def time_norms(bench: Bench) -> None:
    print_head("Norms on the GPU", "Norm", "x", "type", "dimc, ms", "PyTorch, ms", "ratio", "share of copy")
    ratios, shares = [], []
    for norm, dtype in ((norm, dtype) for norm in NORMS if bench.only in norm.name for dtype in TYPES):
        model, inputs = write_norm(bench.work / "norm.ir", norm, dtype), norm_inputs(norm, dtype)
        ours = dimc_ms(norm.name, model, inputs, [norm.peer(*(x.double() for x in inputs))], NORM_TOLERANCE[dtype])
        theirs, spare = median_ms(partial(norm.peer, *inputs)), torch.empty_like(inputs[0])
        ratios.append(theirs / ours)
        shares.append(median_ms(partial(spare.copy_, inputs[0])) / ours)
        cells = (figure(ours), figure(theirs), f"{ratios[-1]:.2f}", f"{shares[-1]:.0%}")
        print_row(norm.name, shape_text(norm.shape), dtype, *cells)
    print_summary("Against PyTorch", ratios)
    print_summary("As a share of a copy's speed", shares)


@torch.enable_grad()
def forward_and_backward(norm: Norm, x: Tensor, scale: Tensor, bias: Tensor, y_grad: Tensor) -> list[Tensor]:
    leaves = [part.detach().requires_grad_() for part in (x, scale, bias)]
    y = norm.peer(*leaves)
    return [y.detach(), *torch.autograd.grad(y, leaves, y_grad)]


def time_gradients(bench: Bench) -> None:
    print_head("Forward and backward on the GPU", "Norm", "x", "type", "dimc, ms", "PyTorch, ms", "ratio")
    ratios = []
    for norm, dtype in ((norm, dtype) for norm in TRAINED if bench.only in norm.name for dtype in TYPES):
        forward, model = write_norm(bench.work / "norm.ir", norm, dtype), bench.work / "gradient.ir"
        bench.output("grad", forward, "--wrt", "x,scale,bias", "--with-outputs", "-o", model)
        inputs = norm_inputs(norm, dtype)
        inputs.append(torch.randn_like(inputs[0]))
        exact = forward_and_backward(norm, *(x.double() for x in inputs))
        ours = dimc_ms(norm.name, model, inputs, exact, NORM_TOLERANCE[dtype])
        theirs = median_ms(partial(forward_and_backward, norm, *inputs))
        ratios.append(theirs / ours)
        print_row(norm.name, shape_text(norm.shape), dtype, figure(ours), figure(theirs), f"{ratios[-1]:.2f}")
    print_summary("Against PyTorch", ratios)


class FirstOutput(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        return self.model(x, return_dict=False)[0]


def classifier(config: transformers.PretrainedConfig) -> nn.Module:
    config.num_labels = 1000
    return networks.settle_norms(FirstOutput(transformers.AutoModelForImageClassification.from_config(config)))


class Network(NamedTuple):
    """It has seeded random weights. Its one input is a batch of images, or of tokens."""

    name: str
    make: Callable[[], nn.Module]
    shape: tuple[int, ...]
    batches: tuple[int, ...] = (1, 32)


NETWORKS = [
    Network("ResNet-50", lambda: classifier(transformers.ResNetConfig()), (3, 224, 224)),
    Network("MobileNetV2", lambda: classifier(transformers.MobileNetV2Config(tf_padding=False)), (3, 224, 224)),
    Network("ConvNeXt-T", lambda: classifier(transformers.ConvNextConfig()), (3, 224, 224)),
    Network("U-Net", networks.UNet, (3, 256, 256), (1, 8)),
    Network("BERT-base", lambda: FirstOutput(transformers.BertModel(transformers.BertConfig())), (128,)),
]


def network_input(network: Network, batch: int, dtype: str) -> Tensor:
    shape = (batch, *network.shape)
    return torch.randint(1000, shape, device="cuda") if len(shape) == 2 else torch.randn(shape).to("cuda", TYPES[dtype])


def time_network(bench: Bench, network: Network, exact: nn.Module, dtype: str) -> list[float]:
    model, path, ratios = copy.deepcopy(exact).to(TYPES[dtype]), bench.work / "network.onnx", []
    networks.export(model, {"x": (network_input(network, 2, dtype), {0: "N"})}, ["y"], path)
    for batch in network.batches:
        x = network_input(network, batch, dtype)
        wanted = exact(x.float() if x.is_floating_point() else x)
        ours = dimc_ms(network.name, path, [x], [wanted], MODEL_TOLERANCE[dtype])
        theirs = median_ms(partial(model, x))
        ratios.append(theirs / ours)
        print_row(network.name, shape_text(x.shape), dtype, figure(ours), figure(theirs), f"{ratios[-1]:.2f}")
    return ratios


def time_networks(bench: Bench) -> None:
    print_head("Models on the GPU", "Model", "input", "type", "dimc, ms", "PyTorch, ms", "ratio")
    ratios = []
    for network in (network for network in NETWORKS if bench.only in network.name):
        torch.manual_seed(0)
        exact = network.make().eval().cuda()
        for dtype in TYPES:
            ratios += time_network(bench, network, exact, dtype)
    print_summary("Against eager PyTorch", ratios)


def speed(bench: Bench) -> None:
    if not torch.cuda.is_available():
        print("\nThe tables for a device need a GPU and a PyTorch that is built for CUDA; PEERS_PYTHON names one.")
        return
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    print(f"\n{torch.cuda.get_device_name()}, PyTorch {torch.__version__}.")
    for table in (time_norms, time_gradients, time_networks):
        table(bench)
