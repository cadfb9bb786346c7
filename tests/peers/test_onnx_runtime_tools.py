"""Real models after ONNX Runtime's own tools: its optimisers, its quantisers and onnxruntime-genai's builder.

A model that rounds its activations is chaotic: one sum that is rounded the other way changes later roundings. So
its results must lie as close to ONNX Runtime's as those lie to the float model's, and each node on its own must
agree closely when it is given ONNX Runtime's values.
"""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from onnx_peer import Peer, assert_same, evaluate
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from test_onnx_published import export_from_torch, resnet18

pytestmark = pytest.mark.slow
GENERATOR = np.random.default_rng(0)


def distance(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def assert_shapes_are_exact(dump, inputs, outputs):
    assert [symbol for symbol in dump["symbols"] if symbol["source"] != "input"] == []
    sizes = {}
    for item in dump["inputs"]:
        sizes.update(zip(map(str, item["shape"]), inputs[item["name"]].shape, strict=True))
    for item in dump["outputs"]:
        assert tuple(evaluate(dim, sizes) for dim in item["shape"]) == outputs[item["name"]].shape


def ties_of_sum(node, values):
    """Where the exact result of a QLinearAdd lies halfway between two levels. Adding a constant can put many there."""
    a, a_scale, a_zero, b, b_scale, b_zero, scale = (values[name].astype("f8") for name in node.input[:7])
    return np.abs(((a - a_zero) * a_scale + (b - b_zero) * b_scale) / scale % 1 - 0.5) < 1e-4


def assert_each_node_agrees(dimc, path, inputs):
    """Cuts every edge, and gives each node the values that it gets in ONNX Runtime."""
    model = onnx.load(path)
    graph = model.graph
    names = [name for node in graph.node for name in node.output if name]
    del graph.output[:], graph.value_info[:]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    wanted = Peer(dimc.write("all.onnx", model.SerializeToString()), optimised=False)(inputs)
    values = {item.name: numpy_helper.to_array(item) for item in graph.initializer} | wanted
    ties = {node.output[0]: ties_of_sum(node, values) for node in graph.node if node.op_type == "QLinearAdd"}
    for node in graph.node:
        node.input[:] = [f"{name}.given" if name in wanted else name for name in node.input]
    graph.initializer.extend(numpy_helper.from_array(wanted[name], f"{name}.given") for name in names)
    got = dimc.run(dimc.write("cut.onnx", model.SerializeToString()), inputs)
    for name, want in wanted.items():
        assert (got[name].dtype, got[name].shape) == (want.dtype, want.shape), name
        if want.dtype in (np.int8, np.uint8):  # a tie may be rounded either way
            errors = np.abs(got[name].astype(int) - want)
            assert errors.max() <= 1 and np.where(ties.get(name, False), 0, errors).mean() < 0.02, name
        else:
            assert_same({name: got[name]}, {name: want}, 1e-3)


# The tools. Each takes the path of a model, that of the result, and inputs to calibrate with.


def session_optimiser(source, result, _):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(result)
    onnxruntime.InferenceSession(source, options)


def transformer_optimiser(multi_head):
    def apply(source, result, _):
        from onnxruntime.transformers import fusion_options, optimizer

        options = fusion_options.FusionOptions("bert")
        options.use_multi_head_attention = multi_head
        model = optimizer.optimize_model(str(source), "bert", 12, 384, options, opt_level=0)
        model.save_model_to_file(str(result))

    return apply


def newer_opset(source, result, _):
    """The quantisers write ops of later opsets than the published model has, and do not convert its other ops."""
    onnx.save(onnx.version_converter.convert_version(onnx.load(source), 21), result)


FLOATS = {"DefaultTensorType": onnx.TensorProto.FLOAT}


def dynamic(source, result, _):
    """With `reduce_range`, since ONNX Runtime's products of 8 bits saturate on some processors."""
    quantization.quantize_dynamic(source, result, weight_type=QuantType.QUInt8, reduce_range=True, extra_options=FLOATS)


def static(form, weight_type=QuantType.QInt8):
    def apply(source, result, inputs):
        class Samples(quantization.CalibrationDataReader):
            remaining = iter([inputs])

            def get_next(self):
                return next(self.remaining, None)

        quantization.quantize_static(
            *(source, result, Samples(), form),
            per_channel=True,
            reduce_range=weight_type == QuantType.QInt8,
            activation_type=QuantType.QUInt8,
            weight_type=weight_type,
            extra_options=FLOATS,
        )

    return apply


def four_bits(form):
    def apply(source, result, _):
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        kinds = {"op_types_to_quantize": ("MatMul", "Gather"), "quant_axes": (("MatMul", 0), ("Gather", 1))}
        quantiser = MatMulNBitsQuantizer(onnx.load(source), block_size=32, quant_format=form, **kinds)
        quantiser.process()
        onnx.save(quantiser.model.model, result)

    return apply


def bert(_):
    def sentences(batch, length):
        ids = GENERATOR.integers(1000, 20000, (batch, length))
        mask = np.ones_like(ids)
        mask[-1, length - 2 :] = 0
        return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}

    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), [sentences(2, 13), sentences(1, 40)]


def cnn(dimc):
    weights = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    module = resnet18()
    module.load_state_dict(pytest.importorskip("safetensors.torch").load_file(weights))
    images = [{"image": GENERATOR.standard_normal(shape, "f4")} for shape in [(2, 3, 64, 64), (1, 3, 97, 130)]]
    axes = {"image": {0: "batch", 2: "height", 3: "width"}}
    return export_from_torch(dimc, module, images[0], ["logits"], axes), images


FUSED, OPERATORS, QDQ = transformer_optimiser(False), QuantFormat.QOperator, QuantFormat.QDQ
# A model, the tools that it goes through, ops that the result must hold, and whether it rounds activations.
CASES = {
    "bert-fused": (bert, [FUSED], "Attention SkipLayerNormalization BiasGelu", False),
    "bert-multi-head": (bert, [transformer_optimiser(True)], "MultiHeadAttention", False),
    "bert-dynamic": (bert, [dynamic], "MatMulInteger", True),
    "bert-dynamic-session": (bert, [dynamic, session_optimiser], "DynamicQuantizeMatMul MatMulIntegerToFloat", True),
    "bert-fused-dynamic": (bert, [FUSED, dynamic], "QAttention", True),
    "bert-operators": (bert, [static(OPERATORS)], "QLinearMatMul QLinearAdd QLinearMul QLinearSoftmax", True),
    "bert-qdq": (bert, [newer_opset, static(QDQ)], "QuantizeLinear", True),
    "bert-qdq-session": (bert, [newer_opset, static(QDQ), session_optimiser], "QLinearMatMul QLinearAdd", True),
    "bert-four-bits": (bert, [newer_opset, four_bits(OPERATORS)], "MatMulNBits GatherBlockQuantized", False),
    "cnn-session": (cnn, [session_optimiser], "FusedConv", False),
    "cnn-dynamic": (cnn, [dynamic], "ConvInteger", True),
    "cnn-operators": (cnn, [static(OPERATORS)], "QLinearConv QLinearAdd QLinearGlobalAveragePool QGemm", True),
    "cnn-qdq": (cnn, [static(QDQ)], "QuantizeLinear", True),
    "cnn-qdq-session": (cnn, [static(QDQ), session_optimiser], "QLinearConv QGemm", True),
    "cnn-qdq-four-bits": (cnn, [static(QDQ, QuantType.QInt4)], "DequantizeLinear", True),
}


@pytest.mark.parametrize("name", CASES)
def test_after_tools(dimc, name):
    make, tools, ops, rounds = CASES[name]
    path, all_inputs = make(dimc)
    original = Peer(path)
    for index, tool in enumerate(tools):
        source, path = path, dimc.folder / f"step{index}.onnx"
        tool(source, path, all_inputs[0])
    assert set(ops.split()) <= {node.op_type for node in onnx.load(path).graph.node}
    peer, dump = Peer(path, optimised=False), dimc.shapes(path)
    for inputs in all_inputs:
        got, wanted = dimc.run(path, inputs), peer(inputs)
        assert_shapes_are_exact(dump, inputs, wanted)
        if not rounds:
            assert_same(got, wanted, 1e-3)
            continue
        for key, exact in original(inputs).items():
            assert distance(got[key], wanted[key]) < distance(wanted[key], exact)
    if rounds:
        assert_each_node_agrees(dimc, path, all_inputs[0])


def built_decoder(folder, precision):
    """PyTorch is imported first, since conda-forge's build needs a newer C++ library than the builder would load."""
    script = "import runpy, torch; runpy.run_module('onnxruntime_genai.models.builder', run_name='__main__')"
    command = [sys.executable, "-c", script, "-m", "HuggingFaceTB/SmolLM2-135M-Instruct"]
    options = ["-o", folder, "-p", precision, "-e", "cpu", "-c", folder.parent / "downloads"]
    subprocess.run([*command, *options, "--extra_options", "hf_token=false"], check=True, capture_output=True)
    return folder / "model.onnx"


def with_float_activations(path):
    """At accuracy level 4, the builder's default, activations are rounded to 8 bits. One that rounds the other way
    changes all later layers, so only without that can two runtimes agree closely."""
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.CopyFrom(helper.make_attribute(attribute.name, 1))
    onnx.save(model, path.with_name("float_activations.onnx"))
    return path.with_name("float_activations.onnx")


@pytest.mark.parametrize("precision", ["fp32", "int4"])
def test_decoder_from_the_builder(dimc, precision):
    path = built_decoder(dimc.folder, precision)
    unrounded = with_float_activations(path)
    peer, exact, dump = Peer(path), Peer(unrounded), dimc.shapes(path)
    slots = [f"{layer}.{part}" for layer in range(30) for part in ("key", "value")]
    wanted, length = {f"present.{slot}": np.zeros((1, 3, 0, 64), "f4") for slot in slots}, 0
    for tokens in ([1, 4093, 198, 1780, 314, 260, 3575, 282, 4649, 47, 2, 198, 1, 520, 9531, 198], [504]):
        length += len(tokens)
        inputs = {f"past_key_values.{slot}": wanted[f"present.{slot}"] for slot in slots}
        inputs.update(input_ids=np.array([tokens]), attention_mask=np.ones((1, length), "i8"))
        got, wanted = dimc.run(unrounded, inputs), exact(inputs)
        assert_same(got, wanted, 1e-3)
        assert_shapes_are_exact(dump, inputs, wanted)
        logits = peer(inputs)["logits"]
        assert got["logits"][0, -1].argmax() == logits[0, -1].argmax()
        assert distance(got["logits"], logits) < 0.1 * logits.std()
