"""Records a few Paddle programs with Paddle's own results in tests/data/paddle, for `make test`."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from paddle_cases import CASES
from paddle_saving import randomise, save_function, save_layer
from test_paddle import arrays_for, eager_results

RECORDED = """arange-float assign_value batch_norm-NHWC-test conv_transpose-same gather group_norm-NCL interpolate-last
pad-reflect pool-ceil reshape scale slice split tile topk bool-arithmetic index_put scatter set_value
in_place-twice in_place-where index-negative arange-rounding interpolate-bicubic""".split()
FOLDER = Path(__file__).resolve().parents[1] / "data" / "paddle"

for name in RECORDED:
    function, inputs = CASES[name]
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(function, tuple):
            function = randomise(function[0](), rng)
            save_layer(function, inputs, Path(scratch))
        else:
            save_function(function, inputs, Path(scratch))
        for saved in Path(scratch).iterdir():
            if saved.suffix in (".json", ".pdiparams"):
                shutil.copyfile(saved, FOLDER / (name + saved.suffix))
    arrays = arrays_for(inputs, {"N": 1, "H": 5, "W": 6}, rng)
    np.savez_compressed(FOLDER / name, **arrays, **eager_results(function, arrays))
