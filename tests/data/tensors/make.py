"""Writes the sample files of tensor_files_test.c with NumPy and safetensors. Each `x` counts from 0."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

folder = Path(__file__).parent
x = np.arange(24, dtype="f4").reshape(2, 3, 4)
ids = np.array([7, -1], dtype="i8")
np.save(folder / "plain.npy", x)
np.save(folder / "column_major_big_endian.npy", np.asfortranarray(x.astype(">i2")))
with (folder / "version_3.npy").open("wb") as file:
    np.lib.format.write_array(file, x.astype("f2"), (3, 0))
np.save(folder / "complex.npy", np.zeros(1, "c8"))
np.savez(folder / "stored.npz", x=x, ids=ids)
np.savez_compressed(folder / "deflated.npz", x=x, ids=ids)
save_file({"x": x, "ids": ids}, folder / "pair.safetensors")
