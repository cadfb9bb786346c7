"""Random ops have ONNX Runtime's types and distributions, in dimc and in what it exports."""

import numpy as np
import pytest
from onnx_peer import Peer, assert_same, exported, saved

ROWS = 5000
GIVEN = {"x": np.tile(np.array([0.1, 0.5, 0.9, 1], "f4"), (ROWS, 1))}
CASES = {
    "uniform": f"y = RandomUniform<shape = [{ROWS}, 2], low = -2.0, high = 5.0>()",
    "uniform_like": "y = RandomUniformLike<dtype = 11, seed = 0.5>(x)",
    "normal": f"y = RandomNormal<shape = [{ROWS}, 3], mean = 1.0, scale = 4.0, seed = 3.0>()",
    "normal_like": "y = RandomNormalLike(x)",
    "two_normals": "a = RandomNormalLike(x) b = RandomNormalLike(x) y = Sub(a, b)",
    "multinomial": "y = Multinomial<sample_size = 3>(x)",
    "dropout": "r = Constant<value_float = 0.3>() t = Constant<value = bool {1}>() y = Dropout<seed = 2>(x, r, t)",
    "mask": "t = Constant<value = bool {1}>() z, y = Dropout(x, , t)",
}


def written(dimc, body, inputs="float[N, 4] x"):
    return saved(dimc, f"g ({inputs}) => (y) {{ {body} }}")


def assert_same_distribution(got, wanted):
    """Kolmogorov and Smirnov's test on each column, which equal distributions fail once in 10^10 times."""
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    for ours, theirs in zip(np.sort(got.T.astype("f4")), np.sort(wanted.T.astype("f4")), strict=True):
        points = np.concatenate([ours, theirs]) + 1e-5
        assert np.abs(np.searchsorted(ours, points) - np.searchsorted(theirs, points)).max() < 0.07 * len(ours)


@pytest.mark.parametrize("name", CASES)
def test_distribution(dimc, name):
    model = written(dimc, CASES[name])
    wanted, got = Peer(model)(GIVEN)["y"], dimc.run(model, GIVEN)["y"]
    assert_same_distribution(got, wanted)
    for command in ("convert", "compile"):
        assert_same_distribution(exported(dimc, command, model)(GIVEN)["y"], wanted)
    assert np.array_equal(dimc.run(model, GIVEN, "--engine", "reference")["y"], got)
    assert np.array_equal(dimc.run(model, GIVEN, "--seed", 1)["y"], got) == ("seed" in CASES[name])


def test_bernoulli(dimc):
    """The function body in the specification, which ONNX Runtime follows, swaps 0 and 1 against its text."""
    wanted = (np.random.default_rng(0).random((ROWS, 4)) < GIVEN["x"]).astype("i4")
    assert_same_distribution(dimc.run(written(dimc, "y = Bernoulli<dtype = 6>(x)"), GIVEN)["y"], wanted)


def test_a_run_decides_whether_dropout_trains(dimc):
    model = written(dimc, "y = Dropout(x, r, t)", "float[N, 4] x, float r, bool t")
    inference, training = ({**GIVEN, "r": np.array(0.6, "f4"), "t": np.array(flag)} for flag in (False, True))
    assert_same(dimc.run(model, inference), {"y": GIVEN["x"]}, 0)
    assert_same_distribution(dimc.run(model, training)["y"], Peer(model)(training)["y"])
