import itertools
import pickle

import numpy as np
import pytest

import dimc

A, B = dimc.symbols("A B")


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: (a + 1) // 2 * b - 7 % (b + 1),
        lambda a, b: -(a - b) // 3 + 2**40 * a**2,
        lambda a, b: np.int64(3) * a - (5 - b) % 4,
        lambda a, b: dimc.minimum(a, b, 3) * dimc.maximum(a - b, 1) + dimc.broadcast(a, b),
        lambda a, b: 2 * dimc.select((a > b) | (a == 0), a, b + 1),
    ],
)
def test_arithmetic_is_pythons(formula):
    symbolic = formula(A, B)
    for a, b in itertools.product(range(4), range(5)):
        names = {"A": a, "B": b}
        by_text = eval(str(symbolic), {"broadcast": lambda x, y: y if x == 1 else x}, names)
        assert symbolic.evaluate(names) == by_text == formula(a, b)


def test_dims_are_values():
    assert A + B == B + A and A != B and A - A == 0 and isinstance(A - A, int)
    assert {A * 2: 1}[2 * A] and pickle.loads(pickle.dumps(A // 2)) == A // 2
    assert A != "A"
    with pytest.raises(TypeError):
        A + 0.5
    with pytest.raises(dimc.Error, match="0"):
        A // 0
    with pytest.raises(dimc.Error, match="reserved"):
        dimc.symbols("min")


def test_unknown_is_neither_true_nor_false():
    assert A + 1 > A and not (A < 0)
    for undecided in (A > B, A):
        with pytest.raises(TypeError, match="depends on the sizes"):
            bool(undecided)


def test_proves_and_simplifies():
    assert dimc.prove(A % 2 == 0, assume=A % 4 == 0)
    proof = dimc.prove(A * B >= A)
    assert proof.verdict == "refuted" and not proof
    assert proof.counterexample["A"] * proof.counterexample["B"] < proof.counterexample["A"]
    assert dimc.prove(~((A > 3) & (A < 2))) and dimc.simplify(A // 4 * 4, ["A % 4 == 0"]) == A
    with pytest.raises(dimc.Error):
        dimc.prove(A > 0, [A > 3, A < 2])
