"""The PyTorch back end against eager PyTorch: what the op samples of tests/peers cannot show."""

import copy
import gc
import math
import warnings
import weakref

import pytest

torch = pytest.importorskip("torch")
from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.nn.attention.bias import causal_lower_right  # noqa: E402
from torch.testing import assert_close  # noqa: E402

import dimc  # noqa: E402
from dimc.pytorch import FallbackWarning, backend  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error::dimc.pytorch.FallbackWarning")
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
needs_cuda = pytest.mark.skipif("cuda" not in DEVICES, reason="PyTorch lacks CUDA")


@pytest.fixture(autouse=True)
def fresh():
    torch._dynamo.reset()
    torch.manual_seed(0)


@pytest.fixture(params=DEVICES)
def device(request):
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield request.param


@pytest.fixture
def programs(monkeypatch):
    """The models that dimc has planned."""
    planned, compile_model = [], dimc.Model.compile

    def record(model, *arguments, **options):
        planned.append(model)
        return compile_model(model, *arguments, **options)

    monkeypatch.setattr(dimc.Model, "compile", record)
    return planned


def compiled(function, **options):
    return torch.compile(function, **{"backend": backend, "fullgraph": True, **options})


def check(function, *calls, **options):
    fast = compiled(function, **options)
    for arguments in calls:
        assert_close(fast(*copy.deepcopy(arguments)), function(*copy.deepcopy(arguments)), equal_nan=True)


def check_training(network, batches):
    """One compilation serves all batches, while the weights and the running statistics move."""
    eager, fast = copy.deepcopy(network), compiled(network, dynamic=True)
    for step, x in enumerate(batches):
        with torch._dynamo.config.patch(error_on_recompile=step > 0):
            got, wanted = fast(x), eager(x)
        seed = torch.randn_like(wanted)
        gradients = [torch.autograd.grad(y, list(m.parameters()), seed) for y, m in ((got, network), (wanted, eager))]
        tolerance = {"rtol": 1e-3, "atol": 1e-4}
        assert_close([got, gradients[0], network.state_dict()], [wanted, gradients[1], eager.state_dict()], **tolerance)
        with torch.no_grad():
            for parameter in (*network.parameters(), *eager.parameters()):
                parameter.mul_(0.9)


def convolutional():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3, 2, 1, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *(nn.Conv2d(8, 6, 3, padding=1, groups=2), nn.GroupNorm(2, 6), nn.AdaptiveAvgPool2d(1), nn.Flatten()),
        nn.Linear(6, 4),
    )


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.norm, self.project = nn.Embedding(20, 16), nn.LayerNorm(16), nn.Linear(16, 32)

    def forward(self, tokens):
        heads = self.project(self.norm(self.table(tokens))).unflatten(2, (4, 8)).transpose(1, 2)
        q, k, v = heads.split([2, 1, 1], 1)
        y = functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        return functional.gelu(y.transpose(1, 2).flatten(2))


def test_a_convolutional_network_trains_at_every_size(device, programs):
    check_training(convolutional().to(device), [torch.randn(n, 3, 15 + n, 20 + 3 * n, device=device) for n in (2, 5)])
    assert len(programs) == 2


def test_attention_trains_at_every_size(device, programs):
    check_training(Decoder().to(device), [torch.randint(20, (n, 2 * n + 1), device=device) for n in (3, 5)])
    assert len(programs) == 2


@needs_cuda
def test_a_causal_bias_may_end_at_the_last_key():
    operands = [torch.randn(1, 2, n, 16, device="cuda").half().requires_grad_() for n in (3, 5, 5)]
    bias, mask = causal_lower_right(3, 5), torch.ones(3, 5, dtype=torch.bool, device="cuda").tril(2)
    got = compiled(lambda *qkv: functional.scaled_dot_product_attention(*qkv, bias), fullgraph=False)(*operands)
    wanted = functional.scaled_dot_product_attention(*operands, mask)
    assert_close(*([y, torch.autograd.grad(y.sum(), operands)] for y in (got, wanted)), rtol=0.01, atol=0.01)


def test_integers_of_either_sign_need_no_new_program(device, programs):
    x = torch.randn(5, device=device)
    check(lambda x, n: x * n + n // 3 + x.shape[0] ** 0.5, (x, 7), (x, -8), (x, 2**40), dynamic=True)
    assert len(programs) == 1


def test_sizes_that_python_computes_in_floats(device):
    images = [(torch.randn(2, 3, n, n + 3, device=device),) for n in (10, 17, 30)]
    check(lambda x: functional.interpolate(x, scale_factor=(0.7, 1.5)), *images, dynamic=True)


def test_sizes_that_depend_on_data(device):
    def kept(x):
        positive = x[x > 0]
        return positive.mean(), positive * 2, x.nonzero(), x[: (x > 0).sum().item()] + 1

    x = torch.randn(9, device=device)
    check(kept, (x,), (-x,), (-x.abs(),))


def test_unique_rows_and_counts(device):
    def counted(x):
        return x.unique(dim=0), x.unique_consecutive(dim=0, return_counts=True), x.flatten().bincount(minlength=3)

    check(counted, (torch.tensor([[4, 0], [4, 0], [1, 4]], device=device),))


def test_branches_and_loops(device):
    def steer(x):
        y = torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos() * x.shape[0], (x,))
        return torch.while_loop(lambda y: y.abs().sum() < 100, lambda y: (y * 2 + x,), (y,))

    with torch.no_grad():
        check(steer, (torch.rand(4, device=device),), (-torch.rand(6, device=device),), dynamic=True)


@needs_cuda
@pytest.mark.parametrize(
    "function",
    [
        lambda x, n: torch.while_loop(lambda x, n: n < 3, lambda x, n: (x * 2, n + 1), (x, n)),
        lambda x, n: torch.while_loop(lambda n, x: n < 3, lambda n, x: (n + 1, x * 2), (n, x)),
        lambda x, n: torch.cond(x.sum() > 0, lambda n: n + 1, lambda n: n - 1, (n,)),
    ],
)
@torch.no_grad()
def test_control_flow_on_two_devices_runs_in_pytorch(function):
    with pytest.warns(FallbackWarning, match="several devices"):
        check(function, (torch.ones(4, device="cuda"), torch.tensor(0)))


def test_results_have_the_strides_of_eager(device):
    def function(x):
        return x.relu(), x.transpose(0, 3) * 2, (x + 1)[:, ::2], x.contiguous()

    x = torch.randn(2, 4, 5, 3, device=device).contiguous(memory_format=torch.channels_last)
    assert_close(compiled(function)(x), function(x), check_stride=True)


def test_views_stay_views_and_copies_copies(device):
    def function(x):
        y = x * 2
        return y, y[1], x.t(), x.clone(), x.clone()

    x = torch.ones(2, 3, device=device)
    y, row, transposed, first, second = compiled(function)(x)
    row.zero_(), transposed.fill_(5), first.fill_(7)
    assert [each[:, 0].tolist() for each in (y, x, first, second)] == [[2, 0], [5, 5], [7, 7], [1, 1]]


def test_mutations_reach_the_caller(device):
    def function(x, cache, at):
        x[:, 1:].mul_(2)
        cache.index_copy_(0, at, x)
        return x.sum()

    ours = torch.randn(2, 3, device=device), torch.zeros(4, 3, device=device), torch.tensor([3, 1], device=device)
    theirs = copy.deepcopy(ours)
    assert_close([compiled(function)(*ours), ours], [function(*theirs), theirs])


def test_statistics_of_nothing_are_nan(device):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*degrees of freedom")
        check(lambda x: (x.mean(0), x.var(0), x.sum()), (torch.zeros(0, 3, device=device),))


@pytest.mark.parametrize(
    "function, good, bad, error, message",
    [
        (lambda i: functional.embedding(i, torch.eye(3)), 2, -1, IndexError, "a negative index"),
        (lambda i: torch.arange(3.0).gather(0, i), 0, 3, RuntimeError, "index 3 is out of range"),
        (lambda i: torch.arange(3.0)[i], -3, -4, IndexError, "index -4 is out of range"),
        (lambda i: -7 // i + 7 % i, 2, 0, RuntimeError, "ZeroDivisionError"),
    ],
)
def test_wrong_data_raises_as_in_eager(function, good, bad, error, message):
    fast = compiled(function)
    with pytest.raises(error):
        function(torch.tensor([bad]))
    with pytest.raises(error, match=message):
        fast(torch.tensor([bad]))
    assert_close(fast(torch.tensor([good])), function(torch.tensor([good])))


def test_dropout_follows_the_seed_and_its_gradient_the_mask(device):
    fast = compiled(lambda x: functional.dropout(x, 0.25))
    x = torch.ones(20_000, device=device, requires_grad=True)
    torch.manual_seed(1)
    first, second = fast(x), fast(x)
    torch.manual_seed(1)
    assert torch.equal(fast(x), first) and not torch.equal(first, second)
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert (first == 0).float().mean().item() == pytest.approx(0.25, abs=0.02)
    assert_close(torch.autograd.grad(first.sum(), x)[0], first)


def test_a_checkpoint_draws_the_same_dropout_again(device):
    def block(x):
        return functional.dropout(x.exp(), 0.5)

    x = torch.randn(64, device=device, requires_grad=True)
    y = torch.utils.checkpoint.checkpoint(compiled(block), x, use_reentrant=False)
    assert_close(torch.autograd.grad(y.sum(), x)[0], y)


def test_gradients_through_a_size_that_depends_on_data(device):
    x = torch.randn(9, device=device, requires_grad=True)
    y = compiled(lambda x: x[x > 0].square().sum())(x)
    assert_close(torch.autograd.grad(y, x)[0], 2 * x.relu())


def test_a_check_alone_is_made(device):
    def checked(x):
        torch._assert_async((x > 0).all(), "x must be positive")
        return x

    compiled(checked)(torch.ones(2, device=device))
    with pytest.raises(RuntimeError, match="x must be positive"):
        compiled(checked)(torch.zeros(2, device=device))


def test_groups_that_follow_from_a_size(device):
    def blur(x):
        return functional.conv1d(x, x.new_ones(x.shape[1], 1, 3), groups=x.shape[1])

    check(blur, (torch.randn(2, 3, 8, device=device),), (torch.randn(2, 5, 9, device=device),), dynamic=True)


def test_autocast_and_inference_mode(device):
    with torch.inference_mode(), torch.autocast(device, torch.bfloat16):
        network, x = convolutional().to(device).eval(), torch.randn(2, 3, 12, 12, device=device)
        assert_close(compiled(network)(x), network(x), rtol=0.05, atol=0.05)


def test_an_optimiser_step(device):
    def trained(wrap):
        weight = nn.Parameter(torch.arange(6.0, device=device))
        optimiser = torch.optim.AdamW([weight], lr=0.1, amsgrad=True, foreach=True)
        step = wrap(lambda: (nn.utils.clip_grad_norm_(weight, 1.0, foreach=True), optimiser.step()))
        for _ in range(3):
            weight.grad = weight.detach().cos()
            step()
        return weight

    assert_close(trained(lambda step: compiled(step, fullgraph=False)), trained(lambda step: step))


@needs_cuda
def test_scalars_of_the_cpu_do_not_cut_a_graph(programs):
    check(lambda x, rate: x.sin() * (1 - rate) + torch.tensor(3.0), (torch.ones(4, device="cuda"), torch.tensor(0.1)))
    assert len(programs) == 1


@needs_cuda
@pytest.mark.parametrize("waits", [False, True])
def test_work_for_a_side_stream_takes_its_turn_there(waits):
    side, x = torch.cuda.Stream(), torch.ones(4, device="cuda")
    double = compiled(lambda x: x * 2)

    @compiled
    def add_one(x):
        with torch.cuda.stream(side):
            y = x + 1
        if waits:
            torch.cuda.current_stream().wait_stream(side)
        return y

    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        x = double(x)
    y = add_one(x)
    with torch.cuda.stream(side):
        assert double(y).tolist() == [6] * 4


@needs_cuda
def test_gradients_of_work_for_a_side_stream():
    side, x = torch.cuda.Stream(), torch.ones(4, device="cuda", requires_grad=True)

    def on_the_side(x):
        with torch.cuda.stream(side):
            return x.sin()

    y = compiled(lambda y: y * 2)(compiled(on_the_side)(x))
    assert_close(torch.autograd.grad(y.sum(), x)[0], 2 * x.cos())


def test_norms_of_a_list():
    check(lambda *xs: torch._foreach_norm(xs, 1, dtype=torch.float64), (torch.randn(3), torch.randn(2, 2)))


@needs_cuda
def test_only_indices_of_the_caller_make_a_call_wait(monkeypatch):
    checks, run = [], dimc.Program.run
    monkeypatch.setattr(
        dimc.Program, "run", lambda *a, **options: checks.append(options["check"]) or run(*a, **options)
    )
    x = torch.randn(1, 2, 4, 4, device="cuda")
    check(lambda x: functional.interpolate(x, scale_factor=2).topk(2).values, (x,))
    with pytest.raises(IndexError):
        compiled(lambda x, i: x[i])(x, torch.arange(2, device="cuda"))
    with pytest.raises(IndexError):
        compiled(functional.max_unpool2d)(x, torch.full(x.shape, 64, device="cuda"), 2)
    assert checks == [False, True, True]


@torch.library.custom_op("dimc_tests::doubled", mutates_args=())
def doubled(x: torch.Tensor) -> torch.Tensor:
    return x * 2


doubled.register_fake(torch.empty_like)
doubled.register_autograd(lambda context, grad: doubled(grad))


def test_an_unknown_op_runs_in_pytorch_with_one_warning(device, programs):
    def function(x):
        return doubled(doubled(x.sin()).t() + 1).exp()

    x = torch.randn(2, 3, device=device, requires_grad=True)
    with pytest.warns(FallbackWarning, match="dimc_tests.doubled") as caught:
        y = compiled(function)(x)
        assert len(programs) == 3
        gradient = torch.autograd.grad(y.sum(), x)
    assert [warning.category for warning in caught].count(FallbackWarning) == 1
    assert_close([y, gradient], [function(x), torch.autograd.grad(function(x).sum(), x)])


def test_a_known_op_on_an_unknown_type_runs_in_pytorch():
    with pytest.warns(FallbackWarning, match=r"aten.mul.Tensor \(it works on torch.complex64\)"):
        check(lambda z: (z * z).real.exp(), (torch.randn(3, dtype=torch.complex64),))


@pytest.mark.parametrize(
    "change",
    [
        lambda network: network[0].weight.mul_(2),
        lambda network: network[0].weight.data.mul_(2),
        lambda network: network[-1].weight.data[0, 1].add_(4),
        lambda network: network[1].running_var.add_(1),
        lambda network: setattr(network[-1], "weight", nn.Parameter(torch.randn(4, 6))),
    ],
)
@torch.no_grad()
def test_inference_sees_new_weights(change):
    network, x = convolutional().eval(), torch.randn(2, 3, 12, 12)
    fast = compiled(network)
    before = fast(x)
    change(network)
    assert not torch.allclose(before, network(x))
    assert_close(fast(x), network(x))


@torch.no_grad()
def test_weights_are_packed_once_or_not_at_all(programs):
    layer, x = nn.Linear(4, 4), torch.randn(2, 4)
    fast = compiled(layer)
    for _ in range(5):
        fast(x)
    assert len(programs) == 1
    for _ in range(20):
        layer.weight.add_(0.1)
        assert_close(fast(x), layer(x))
    assert len(programs) <= 5


@torch.no_grad()
def test_a_deleted_network_frees_its_weights():
    layer = nn.Linear(4, 4)
    compiled(lambda layer, x: layer(x))(layer, torch.randn(2, 4))
    memory = weakref.ref(layer.weight.untyped_storage())
    del layer
    gc.collect()
    assert memory() is None


def spread(x):
    """Its intermediate values take 32 MB for 2,048 elements."""
    return (x[:, None] * x).cumsum(0)[-1].sum()


def fill_the_device():
    hoard = []
    for size in torch.cuda.get_device_properties().total_memory // 64, 2 << 20:
        with pytest.raises(torch.OutOfMemoryError):
            while True:
                hoard.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
    return hoard


@needs_cuda
def test_a_full_device_raises_as_in_eager_and_gives_up_its_cache():
    fast, memory = compiled(spread, dynamic=True), torch.cuda.get_device_properties().total_memory
    x = torch.ones(2048, device="cuda")
    with pytest.raises(torch.OutOfMemoryError, match="CUDA out of memory"):
        fast(torch.ones(math.isqrt(memory // 2), device="cuda"))
    fill_the_device()
    assert fast(x) == 2048**2


@needs_cuda
def test_graphs_borrow_their_working_memory_for_the_call():
    x = torch.ones(2048, device="cuda")
    first, second = compiled(spread), compiled(lambda x: spread(2 * x))
    assert first(x) == 2048**2 and second(x) == 4096**2
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    assert first(x) == 2048**2 and second(x) == 4096**2
    assert 16 << 20 <= torch.cuda.max_memory_allocated() - before < 48 << 20
    assert torch.cuda.memory_allocated() == before


@needs_cuda
def test_a_result_from_nothing_on_the_device():
    check(lambda x: torch.arange(5, device="cuda")[torch.arange(5, device="cuda") > x], (torch.tensor(2),))


def test_an_unknown_option_is_named():
    with pytest.raises(Exception, match="no option 'pack'; it has pack_weights"):
        compiled(torch.sin, options={"pack": False})(torch.ones(1))


class Patches(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Conv2d(3, 4, 3, padding=1)
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, image):
        self.calls += 1
        y = functional.pixel_unshuffle(self.mix(image), 2)
        return {"patches": y, "bright": y[y > 1]}


def test_an_exported_program_loads_with_its_sizes():
    network, batch, half = Patches(), torch.export.Dim("batch", min=1, max=8), torch.export.Dim("half", min=2)
    program = torch.export.export(network, (torch.randn(2, 3, 8, 6),), dynamic_shapes=({0: batch, 2: 2 * half},))
    model = dimc.load(program)
    assert str(model.inputs["image"]) == "f32[batch, 3, 2*half, 6]"
    assert str(model.outputs["patches"]) == "f32[batch, 16, half, 3]"
    accepts = " and ".join(map(str, model.accepts))
    assert dimc.prove(accepts, "1 <= batch <= 8 and half >= 2") and dimc.prove("1 <= batch <= 8 and half >= 2", accepts)
    image = torch.randn(5, 3, 10, 6)
    got = model.compile()(image=image, calls=torch.tensor(3.0))
    assert_close({name: torch.as_tensor(y) for name, y in got.items()}, {**network(image), "calls": torch.tensor(4.0)})


def test_an_exported_op_that_dimc_lacks_is_named():
    class Doubling(nn.Module):
        def forward(self, x):
            return doubled(x)

    with pytest.raises(dimc.Unsupported, match="dimc_tests.doubled"):
        dimc.load(torch.export.export(Doubling(), (torch.ones(2),)))
