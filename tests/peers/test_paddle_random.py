"""Paddle's random ops have the types and the distributions that they have in Paddle."""

import json

import numpy as np
import paddle
import pytest
from paddle.nn import functional
from paddle_saving import save_function
from test_onnx_random import ROWS, assert_same_distribution

X = np.tile(np.array([0.1, 0.5, 0.9, 0.3], "f4"), (ROWS, 1))
CASES = {
    "uniform": lambda x: paddle.uniform(paddle.shape(x), min=-2, max=3),
    "gaussian": lambda _: paddle.normal(1.0, 2.0, [ROWS, 2]),
    "randint": lambda _: paddle.randint(-2, 3, [ROWS, 2]),
    "randperm": lambda _: paddle.randperm(2 * ROWS).reshape([ROWS, 2]),
    "bernoulli": paddle.bernoulli,
    "with_replacement": lambda x: paddle.multinomial(x, 5, True),
    "without_replacement": lambda x: paddle.multinomial(x, 3),
    "upscale": lambda x: functional.dropout(x, 0.3),
    "downscale": lambda x: functional.dropout(x, 0.3, mode="downscale_in_infer"),
    "rrelu": lambda x: functional.rrelu(x - 0.4),
    "gumbel_softmax": lambda x: functional.gumbel_softmax(x, 0.5),
    "hard_gumbel_softmax": lambda x: functional.gumbel_softmax(x, hard=True),
}


@pytest.mark.parametrize("name", CASES)
def test_distribution(dimc, name):
    save_function(lambda x: (CASES[name](x), x + 1), [(["N", 4], "float32", None, None)], dimc.folder)
    path = dimc.folder / "inference.json"
    program = json.loads(path.read_text())
    for op in program["program"]["regions"][0]["blocks"][0]["ops"]:
        for attribute in op["A"]:
            if attribute["N"] == "is_test":  # saving sets it
                attribute["AT"]["D"] = False
    path.write_text(json.dumps(program))
    assert_same_distribution(dimc.run(path, {"x0": X})["fetch_name_0"], CASES[name](paddle.to_tensor(X)).numpy())
