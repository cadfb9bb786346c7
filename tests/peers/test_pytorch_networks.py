"""Small networks of real architectures through `torch.compile` and `torch.export`, against eager PyTorch."""

import copy

import pytest

torch = pytest.importorskip("torch")
import transformers  # noqa: E402
from torch import nn  # noqa: E402
from torch.utils._pytree import tree_leaves  # noqa: E402

import dimc  # noqa: E402
from dimc.pytorch import backend  # noqa: E402

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::dimc.pytorch.FallbackWarning")]
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
TEXT = {"vocab_size": 50, "hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 1, "num_attention_heads": 4}


def tokens(n):
    return torch.randint(50, (n, 2 * n + 3))


def image(n):
    return torch.randn(n, 3, 16 + 8 * n, 40 + 8 * n)


def published(architecture, **sizes):
    return lambda: transformers.AutoModel.from_config(transformers.AutoConfig.for_model(architecture, **sizes))


def upsampler():
    return nn.Sequential(
        *(nn.ReflectionPad2d(1), nn.Conv2d(3, 8, 3, 2), nn.InstanceNorm2d(8, affine=True), nn.Hardswish()),
        *(nn.AvgPool2d(2), nn.Upsample(scale_factor=2, mode="bilinear"), nn.ConvTranspose2d(8, 4, 4, 2, 1)),
        *(nn.PReLU(4), nn.PixelShuffle(2)),
    )


NETWORKS = {
    "llama": (published("llama", **TEXT, num_key_value_heads=2, use_cache=False), tokens),
    "gpt2": (published("gpt2", **TEXT, use_cache=False, attn_pdrop=0, embd_pdrop=0, resid_pdrop=0), tokens),
    "resnet": (published("resnet", embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1]), image),
    "convnext": (published("convnext", num_stages=2, hidden_sizes=[8, 16], depths=[1, 1]), image),
    "upsampler": (upsampler, image),
}


class FirstResult(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, x):
        return tree_leaves(self.network(x))[0]


@pytest.fixture(params=NETWORKS)
def case(request):
    torch._dynamo.reset()
    torch.manual_seed(0)
    build, sample = NETWORKS[request.param]
    return FirstResult(build()), sample


def converted(x, device, dtype):
    return x.to(device, dtype if x.is_floating_point() else None)


@pytest.mark.parametrize("device", DEVICES)
def test_training(case, device):
    """In f64, so that no rounding switches a ReLU."""
    network, sample = case[0].to(device, torch.float64), case[1]
    eager, fast = copy.deepcopy(network), torch.compile(network, backend=backend, dynamic=True, fullgraph=True)
    for step, size in enumerate((2, 5)):
        x = converted(sample(size), device, torch.float64)
        with torch._dynamo.config.patch(error_on_recompile=step > 0):
            got, wanted = fast(x), eager(x)
        seed = torch.randn_like(wanted)
        ours, theirs = (
            [y, torch.autograd.grad(y, list(owner.parameters()), seed, allow_unused=True), list(owner.buffers())]
            for y, owner in ((got, network), (wanted, eager))
        )
        torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 1e-4), (torch.float16, 1e-2), (torch.bfloat16, 8e-2)])
@torch.no_grad()
def test_inference(case, device, dtype, tolerance):
    """On CUDA each type has other ops for attention and for batch norms. The answer is the CPU's, in f64."""
    network, sample = case[0].eval().to(dtype), case[1]
    exact, fast = copy.deepcopy(network).double(), torch.compile(network.to(device), backend=backend, dynamic=True)
    for size in 2, 5:
        x = converted(sample(size), device, dtype)
        wanted = exact(converted(x, "cpu", torch.float64))
        assert (fast(x).cpu() - wanted).norm() <= tolerance * wanted.norm()


def test_export(case, tmp_path):
    """The model goes through its file, and runs at other sizes than it was exported with."""
    network, sample = case[0].eval(), case[1]
    free = dict.fromkeys(range(sample(2).ndim), torch.export.Dim.AUTO)
    dimc.load(torch.export.export(network, (sample(2),), dynamic_shapes=(free,))).save(tmp_path / "model.ir")
    program = dimc.load(tmp_path / "model.ir").compile(threads=1)
    for x in (sample(3), sample(5)):
        torch.testing.assert_close(torch.from_numpy(program(x)["output"]), network(x), rtol=1e-4, atol=1e-4)
