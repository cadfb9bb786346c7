"""`torch.compile(backend="dimc")` against eager PyTorch, on the samples with which PyTorch tests its own ops.

DIMC_TEST_SEED picks the samples, and DIMC_TEST_SAMPLES says how many of each op. DIMC_TEST_DEVICE may be "cuda".
"""

import copy
import os
import random
import warnings

import pytest

torch = pytest.importorskip("torch")
from pytorch_fallbacks import EXPECTED_FALLBACKS, NEED_FINE_VALUES, UNCOMPARABLE  # noqa: E402
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402
from torch.utils._pytree import tree_leaves, tree_map_only  # noqa: E402

from dimc.pytorch import FallbackWarning, backend  # noqa: E402
from dimc.pytorch.decompositions import decompositions  # noqa: E402
from dimc.pytorch.ops import LOWERINGS  # noqa: E402

pytestmark = pytest.mark.slow
SEED = int(os.environ.get("DIMC_TEST_SEED", 0))
SAMPLES = int(os.environ.get("DIMC_TEST_SAMPLES", 2))
DEVICE = os.environ.get("DIMC_TEST_DEVICE", "cpu")
# The element type, whether sizes are symbolic, and whether gradients are compared too.
MODES = {
    "f32": (torch.float32, False, False),
    "gradient": (torch.float64, False, True),
    "dynamic": (torch.float32, True, True),
    "i64": (torch.int64, False, False),
    "bool": (torch.bool, False, False),
    "bf16": (torch.bfloat16, False, False),
}
TOLERANCES = {torch.float64: 1e-6, torch.float32: 5e-4, torch.bfloat16: 5e-2}


def results_and_gradients(function, arguments):
    torch.manual_seed(SEED)
    arguments = copy.deepcopy(arguments)
    inputs = [x for x in tree_leaves(arguments) if isinstance(x, torch.Tensor) and x.requires_grad]
    results = tree_leaves(function(*arguments))
    ends = [y for y in results if isinstance(y, torch.Tensor) and y.requires_grad]
    if not inputs or not ends:
        return results
    seeds = [torch.linspace(-1, 2, y.numel(), dtype=y.dtype).reshape(y.shape).to(y.device) for y in ends]
    gradients = torch.autograd.grad(ends, inputs, seeds, allow_unused=True, materialize_grads=True)
    return [*results, *gradients]


def compare(function, arguments, expected, compiler, dynamic, tolerance):
    torch._dynamo.reset()
    got = results_and_gradients(torch.compile(function, backend=compiler, fullgraph=True, dynamic=dynamic), arguments)
    torch.testing.assert_close(got, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def as_leaf(x):
    return x.detach().requires_grad_() if x.requires_grad else x


def check_sample(op, sample, dynamic, tolerance):
    """Returns False for a sample that PyTorch itself cannot run, or gets wrong when it compiles it."""

    def function(*arguments):
        return op.op(*arguments, **sample.kwargs)

    arguments = tree_map_only(torch.Tensor, as_leaf, (sample.input, *sample.args))
    try:
        expected = results_and_gradients(function, arguments)
    except Exception:
        return False
    try:
        compare(function, arguments, expected, backend, dynamic, tolerance)
    except Exception as error:
        try:
            compare(function, arguments, expected, "aot_eager_decomp_partition", dynamic, tolerance)
        except Exception:
            return False
        raise AssertionError(f"{sample.summary()}: {error}") from error
    return True


def cases():
    for mode, (dtype, _, with_gradients) in MODES.items():
        for op in op_db:
            is_wanted = not any(word in op.name for word in UNCOMPARABLE) and (
                op.supports_autograd or mode != "gradient"
            )
            is_wanted &= dtype in (torch.float32, torch.float64) or not op.name.startswith(NEED_FINE_VALUES)
            if is_wanted and dtype in op.supported_dtypes(DEVICE):
                yield pytest.param(op, mode, with_gradients and op.supports_autograd, id=f"{mode}-{op.formatted_name}")


@pytest.mark.parametrize("op, mode, with_gradients", list(cases()))
def test_samples(op, mode, with_gradients):
    dtype, dynamic, _ = MODES[mode]
    torch.manual_seed(SEED)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", FallbackWarning)
        samples = list(op.sample_inputs(DEVICE, dtype, requires_grad=with_gradients))
        chosen = random.Random(f"{SEED} {mode}").sample(samples, min(SAMPLES, len(samples)))
        checked = [check_sample(op, sample, dynamic, TOLERANCES.get(dtype, 5e-4)) for sample in chosen]
    if not any(checked):
        pytest.skip("PyTorch cannot compile these samples")
    left = {str(warning.message) for warning in caught if warning.category is FallbackWarning}
    left = {text for text in left if not (op.name.startswith("unique") and "of the wrong rank" in text)}
    assert not left or op.name.startswith(EXPECTED_FALLBACKS), left


def test_core_aten_is_covered():
    """An op that writes to its argument, or is made of others, never reaches a back end. Sizes are no ops here."""
    names = (
        name.removeprefix("aten::").partition(".")
        for name in torch._C._dispatch_get_all_op_names()
        if name.startswith("aten::")
    )
    ops = [getattr(getattr(torch.ops.aten, name), overload or "default") for name, _, overload in names]
    core = [op for op in ops if torch.Tag.core in op.tags and not op._schema.is_mutable and "sym_" not in op.name()]
    left = [op for op in core if op not in LOWERINGS and op not in decompositions()]
    left = {op.name() for op in left if not op.has_kernel_for_dispatch_key("CompositeImplicitAutograd")}
    assert left == {"aten::_fft_c2r", "aten::_fft_r2c"}
