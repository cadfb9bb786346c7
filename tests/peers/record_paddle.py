"""Records a few Paddle programs with Paddle's own results in tests/data/paddle, for `make test`.
Given names, it records only those."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from paddle_cases import CASES
from paddle_control_cases import CASES as CONTROL_CASES
from paddle_saving import randomise, save_function, save_layer
from test_paddle import arrays_for, eager_results

RECORDED = """arange-float assign_value batch_norm-NHWC-test conv_transpose-same gather group_norm-NCL interpolate-last
pad-reflect pool-ceil reshape scale slice split tile topk bool-arithmetic index_put scatter set_value
in_place-twice in_place-where index-negative arange-rounding interpolate-bicubic any-all-floats
interpolate-linear-1-in-double if_on_size loop_breaks list_feeds_the_next_trip list_is_overwritten
list_grows_in_a_branch cell_in_a_loop GRU-deep LSTM multiclass_nms3-few multiclass_nms3-pixels-regions""".split()
FOLDER = Path(__file__).resolve().parents[1] / "data" / "paddle"

CASES |= {name: ((make, False), inputs) for name, (make, inputs) in CONTROL_CASES.items()}

for name in sys.argv[1:] or RECORDED:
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
