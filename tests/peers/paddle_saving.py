"""Saves Paddle functions and layers as programs with dynamic dims, and runs them in Paddle Inference."""

import numpy as np
import paddle
from paddle import inference
from paddle.jit.dy2static.parameter_recorder import _global_inplace_map


def copying(block_args):
    """Paddle 3.3's `Block.args` gives references into a vector that building a loop goes on to free. A later value at
    that address is taken for the old one, so about one save in a hundred crashes or loses a result. Copies are safe."""
    return lambda block: [arg._clone() for arg in block_args(block)]


paddle.pir.Block.args = copying(paddle.pir.Block.args)


def dynamic(shape):
    return [-1 if isinstance(size, str) else size for size in shape]


def save_layer(layer, inputs, folder):
    specs = [paddle.static.InputSpec(dynamic(shape), dtype, f"x{i}") for i, (shape, dtype, _, _) in enumerate(inputs)]
    layer.eval()
    paddle.jit.save(layer, str(folder / "inference"), input_spec=specs)


def save_function(function, inputs, folder):
    paddle.enable_static()
    try:
        program = paddle.static.Program()
        with paddle.static.program_guard(program):
            feeds = [
                paddle.static.data(f"x{i}", dynamic(shape), dtype) for i, (shape, dtype, _, _) in enumerate(inputs)
            ]
            results = function(*feeds)
            results = list(results) if isinstance(results, list | tuple) else [results]
            paddle.static.save_inference_model(str(folder / "inference"), feeds, results, paddle.static.Executor())
    finally:
        # Paddle notes each write in place under the program's id, which a later program may get again.
        _global_inplace_map.params_dict.clear()
        paddle.disable_static()


def randomise(layer, rng):
    """Fresh norms scale by 1 and shift by 0, which would hide mistakes."""
    for parameter in layer.parameters():
        if parameter.ndim == 1:
            parameter.set_value(rng.uniform(0.5, 1.2, parameter.shape).astype("f4"))
    return layer


def infer(folder, arrays):
    weights = folder / "inference.pdiparams"
    config = inference.Config(str(folder / "inference.json"), str(weights) if weights.exists() else "")
    config.disable_glog_info()
    config.disable_mkldnn()
    config.switch_ir_optim(False)
    predictor = inference.create_predictor(config)
    for name, array in arrays.items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    return {name: np.array(predictor.get_output_handle(name).copy_to_cpu()) for name in predictor.get_output_names()}
