"""Programs from PyPI that were written for ONNX Runtime, used as their own guides show.

    python onnxruntime_programs.py NAME RUNTIME RESULT

runs one with `import onnxruntime` giving the module RUNTIME, and pickles what it finds: words, and numbers.
"""

import importlib
import io
import json
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np


def picture_of(lines, size):
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("RGB", size, "white")
    for row, line in enumerate(lines):
        ImageDraw.Draw(image).text((12, 10 + 70 * row), line, "black", ImageFont.load_default(36))
    return image


def rapidocr():
    from rapidocr_onnxruntime import RapidOCR

    engine = RapidOCR(intra_op_num_threads=1, det_limit_side_len=160)
    pages = [picture_of(["Symbolic shapes", "Invoice 2048"], (400, 160)), picture_of(["tensor graph"], (300, 170))]
    found = [line for page in (*pages, pages[1].rotate(180)) for line in engine(np.array(page))[0]]
    return [text for _, text, _ in found], [[*np.ravel(box), score] for box, _, score in found]


def magika():
    from magika import Magika

    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr(zipfile.ZipInfo("a.txt"), "text " * 100)
    root = Path(__file__).parents[2]
    files = [Path(__file__).read_bytes(), (root / "base/env.c").read_bytes(), archive.getvalue()]
    results = list(map(Magika().identify_bytes, [*files, json.dumps({"sizes": list(range(99))}).encode()]))
    return [str(result.output.label) for result in results], [result.score for result in results]


def ddddocr():
    from ddddocr import DdddOcr

    pictures = [picture_of([text], (150, 64)) for text in ("7k3mp", "x9ab")]
    words = [
        DdddOcr(show_ad=False, beta=beta).classification(picture) for picture in pictures for beta in (False, True)
    ]
    return words, DdddOcr(det=True, show_ad=False).detection(pictures[0])


def silero_vad():
    import torch
    from silero_vad import load_silero_vad

    time = torch.arange(32_000) / 16_000
    vowel = sum(torch.sin(2 * torch.pi * 130 * k * time * (1 + time / 20)) / (1 + abs(k - 5)) for k in range(1, 20))
    audio = 0.1 * vowel * torch.sin(2 * torch.pi * 2 * time).clamp(min=0)
    model = load_silero_vad(onnx=True)
    return [], torch.cat([model.audio_forward(audio, 16_000), model.audio_forward(audio[::2], 8_000)], 1).numpy()


if __name__ == "__main__":
    name, runtime, result = sys.argv[1:]
    sys.modules["onnxruntime"] = importlib.import_module(runtime)
    Path(result).write_bytes(pickle.dumps(globals()[name]()))
