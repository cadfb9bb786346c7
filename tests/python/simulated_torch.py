"""A pytest plugin that puts PyTorch's build for CUDA on the simulated device: `make test-pytorch-simulated`.

PyTorch's CUDA tensors, allocator, streams, DLPack and tracing are the real ones, so dimc gets what it would on a GPU.
PyTorch's own kernels cannot run there. Each is replaced by the CPU's kernel, which works on the device's memory.
"""

import ctypes
import os
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

DEVICE_ADDRESS_BIT = 1 << 54  # as in tests/support/simulated/queue.h


def load_libraries():
    """The first library with a symbol provides it, so NVIDIA's own only fill in what the stand-ins lack."""
    simulated = Path(os.environ["DIMC_SIMULATED"])
    real = Path(find_spec("nvidia").submodule_search_locations[0]) / "cu13" / "lib"
    for name in "libcuda.so.1", "libsimulated_cudart.so":
        ctypes.CDLL(simulated / name, os.RTLD_GLOBAL)
    for name in "libnvrtc.so.13", "libcublas.so.13":
        ctypes.CDLL(simulated / name, os.RTLD_GLOBAL)
        ctypes.CDLL(real / name, os.RTLD_GLOBAL)


load_libraries()

import torch  # noqa: E402
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only  # noqa: E402

aten = torch.ops.aten
# These launch nothing.
KEPT = {"empty", "empty_strided", "resize_", "set_", "is_set_to", "record_stream", "_fused_sdp_choice"}
# These have one kernel for all devices, which would go on to cuDNN or to a copy on the device.
SHARED = aten.copy_.default, aten.convolution.default, aten.convolution_backward.default


def on_host(x):
    """The same memory as a tensor of the CPU."""
    if isinstance(x, torch.device) and x.type == "cuda":
        return torch.device("cpu")
    if isinstance(x, torch.Generator) and x.device.type == "cuda":
        return None
    if not (isinstance(x, torch.Tensor) and x.is_cuda):
        return x
    memory = x.untyped_storage()
    alias = torch.empty(x.shape, dtype=x.dtype, device="cpu")
    if x.numel() > 0:
        address = memory.data_ptr() ^ DEVICE_ADDRESS_BIT
        memory = torch._C._construct_storage_from_data_pointer(address, alias.device, memory.nbytes())
        alias.set_(memory, x.storage_offset(), x.shape, x.stride())
    torch._C._set_conj(alias, x.is_conj()), torch._C._set_neg(alias, x.is_neg())
    return alias


def attention(op, *arguments, scale=None):
    """Any of CUDA's kernels for it, or its backward op. What else a kernel returns is only for its backward op."""
    given = dict(zip((parameter.name for parameter in op._schema.arguments), arguments, strict=False))
    operands, rest = [given[name] for name in ("query", "key", "value")], (0.0, given.get("is_causal", False))
    options = {"attn_mask": given.get("attn_bias"), "scale": scale}
    if "flash" in op.name() and rest[1]:  # its mask ends at the last key
        queries, keys = operands[0].shape[2], operands[1].shape[2]
        rest, options["attn_mask"] = (
            (0.0, False),
            operands[0].new_full((queries, keys), -torch.inf).triu(keys - queries + 1),
        )
    y, totals = aten._scaled_dot_product_flash_attention_for_cpu(*operands, *rest, **options)
    results = [y]
    if "backward" in op.name():
        backward = aten._scaled_dot_product_flash_attention_for_cpu_backward
        results = backward(arguments[0], *operands, y, totals, *rest, **options)
    unused = (torch.empty(0) if str(each.type) == "Tensor" else 0 for each in op._schema.returns[len(results) :])
    return *results, *unused


def batch_norm(*arguments):
    return *aten.native_batch_norm(*arguments), torch.empty(0, dtype=torch.uint8)


def batch_norm_backward(x, grad, weight, *rest):
    *statistics, epsilon, _ = rest
    return aten.native_batch_norm_backward(grad, x, weight, *statistics, True, epsilon, [True] * 3)


def kernel_for(op):
    """Some ops are CUDA's alone."""
    if op.name().startswith("aten::_scaled_dot_product"):
        return partial(attention, op)
    own = {aten.cudnn_batch_norm.default: batch_norm, aten.cudnn_batch_norm_backward.default: batch_norm_backward}
    return own.get(op, op)


@torch.compiler.disable  # after a graph break, torch.compile would trace it like a user's function
def run_on_host(op, *arguments, **options):
    torch.cuda.current_stream().synchronize()
    given, aliases = (arguments, options), tree_map(on_host, (arguments, options))
    originals = dict(zip(map(id, tree_leaves(aliases)), tree_leaves(given), strict=True))

    def on_device(y):
        x = originals.get(id(y)) if op._schema.is_mutable else None
        if x is not None and x.shape == y.shape:
            return x
        x = torch.empty_strided(y.shape, y.stride(), dtype=y.dtype, device="cuda") if x is None else x.resize_(y.shape)
        on_host(x).copy_(y)
        return x

    with torch.autocast("cpu", enabled=False):
        return tree_map_only(torch.Tensor, on_device, kernel_for(op)(*aliases[0], **aliases[1]))


def ops_with_kernels():
    for name in torch._C._dispatch_get_registrations_for_dispatch_key("CUDA"):
        space, _, rest = name.partition("::")
        base, _, overload = rest.partition(".")
        if space == "aten" and base not in KEPT:
            yield getattr(getattr(aten, base), overload or "default")


library = torch.library.Library("aten", "IMPL")
with warnings.catch_warnings(action="ignore"):
    for op in *ops_with_kernels(), *SHARED:
        if not op.is_view:
            library.impl(op, partial(run_on_host, op), "CUDA")
