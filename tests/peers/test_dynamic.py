"""`--dynamic` on frozen exports: ONNX Runtime gets eager PyTorch's results at other sizes, or the size is refused."""

import numpy as np
import onnx
import pytest
from onnx_peer import Peer, evaluate

pytestmark = pytest.mark.slow
pytest.importorskip("torchvision")
pytest.importorskip("transformers")

from frozen_networks import NETWORKS, eager, export, inputs_at  # noqa: E402

# Those that are tied to the image size or the length, mostly by a baked table. Their batch is free all the same.
BAKED = {"vit", "llama", "t5", "swin-dynamo", "bert-dynamo", "bert_of_two-dynamo"}
# Those in which it drops a crop or a padding that did nothing, so that only some sizes are accepted.
NARROWED = {
    "hf_swin-traced": {"height": 64, "width": 96},
    "swin-traced": {"height": 48, "width": 64},
    "segmenter-dynamo": {"height": 46, "width": 58},
}
UNEXPORTABLE = {"hf_swin-dynamo", "t5-dynamo"}
EXPORTS = [f"{name}-{exporter}" for name in NETWORKS for exporter in ("traced", "dynamo")]


def flags_for(dims, sizes):
    """Frees the symbols that `sizes` lacks."""
    lists = {name: ", ".join(str(sizes.get(dim, dim)) for dim in shape) for name, shape in dims.items()}
    return [f"--dynamic={name}={'f32' if name == 'image' else 'i64'}[{text}]" for name, text in lists.items()]


def check(dimc, network, dims, flags, sizes):
    source, path = dimc.folder / "model.onnx", dimc.folder / "dynamic.onnx"
    inputs = inputs_at(dims, sizes)
    wanted = eager(network, inputs)
    np.testing.assert_allclose(dimc.run(source, inputs, *flags)["y"], wanted, rtol=1e-3, atol=1e-3)
    for command in ("convert", "tidy"):
        dimc.output(command, source, *flags, "-o", path)
        onnx.checker.check_model(path, full_check=True)
        np.testing.assert_allclose(Peer(path)(inputs)["y"], wanted, rtol=1e-3, atol=1e-3, err_msg=command)


@pytest.mark.parametrize("case", [case for case in EXPORTS if case not in UNEXPORTABLE])
def test_frozen_export(dimc, case):
    name, exporter = case.split("-")
    _, dims, (frozen, other) = NETWORKS[name]
    source = dimc.folder / "model.onnx"
    network = export(name, source, exporter == "dynamo")
    fixed = {symbol: size for symbol, size in frozen.items() if symbol != "batch"}
    check(dimc, network, dims, flags_for(dims, fixed), {**other, **fixed})
    if name in BAKED or case in BAKED:
        done = dimc.call("convert", source, *flags_for(dims, {}))
        assert done.returncode == 1 and "cannot be freed" in done.stderr
        return
    accepts = dimc.shapes(source, *flags_for(dims, {}))["accepts"]
    assert all(evaluate(claim, other) for claim in accepts) == (case not in NARROWED)
    check(dimc, network, dims, flags_for(dims, {}), {**other, **NARROWED.get(case, {})})
