"""PyTorch programs whose ONNX exports hold branches, loops and lists.

Each entry of PROGRAMS writes one file, and gives the inputs to run it on. The weights are random.
"""

import numpy as np
import torch
import torchvision
from torch import nn

PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype("f4")


def integers(limit, *shape):
    return np.random.default_rng(shape).integers(1, limit, shape)


def export(module, path, all_inputs, axes, *, dynamo=False):
    """Exports with the first of the inputs as the example. `axes` names the dynamic axes of each input."""
    names, example = list(all_inputs[0]), tuple(map(torch.from_numpy, all_inputs[0].values()))
    if dynamo:
        shapes = tuple(dict.fromkeys(axes.get(name, {}), torch.export.Dim.DYNAMIC) for name in names)
        torch.onnx.export(module.eval(), example, path, input_names=names, dynamic_shapes=shapes, dynamo=True)
    else:
        torch.onnx.export(
            module.eval(), example, path, input_names=names, dynamic_axes=axes, opset_version=17, dynamo=False
        )
    return all_inputs


def scripted(module, path, all_inputs, axes):
    return export(torch.jit.script(module), path, all_inputs, axes)


# Detectors, with their resizing and their post-processing.


class OneImage(nn.Module):
    def __init__(self, detector):
        super().__init__()
        self.detector = detector

    def forward(self, image):
        return tuple(self.detector([image])[0].values())


def detect(path, detector):
    """Random weights give scores that are all alike, so the norms first learn the statistics of an image."""
    images = [{"image": np.abs(normal(3, *size)) / 3} for size in [(120, 160), (150, 97)]]
    detector.eval()
    for layer in detector.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.train().momentum = 1
    with torch.no_grad():
        detector([torch.from_numpy(item["image"]) for item in images])
    return export(OneImage(detector), path, images, {"image": {1: "height", 2: "width"}})


def small_backbone(**options):
    layers = torchvision.models.detection.backbone_utils.resnet_fpn_backbone
    return layers(backbone_name="resnet18", weights=None, norm_layer=nn.BatchNorm2d, **options)


SMALL = {"num_classes": 4, "min_size": 128, "max_size": 192}
FEW_BOXES = {"rpn_pre_nms_top_n_test": 100, "rpn_post_nms_top_n_test": 30, "box_detections_per_img": 10}


@program
def faster_rcnn(path):
    return detect(path, torchvision.models.detection.FasterRCNN(small_backbone(), **SMALL, **FEW_BOXES))


@program
def mask_rcnn(path):
    return detect(path, torchvision.models.detection.MaskRCNN(small_backbone(), **SMALL, **FEW_BOXES))


@program
def keypoint_rcnn(path):
    return detect(path, torchvision.models.detection.KeypointRCNN(small_backbone(), **SMALL, **FEW_BOXES))


@program
def retinanet(path):
    limits = {"score_thresh": 0.01, "topk_candidates": 50, "detections_per_img": 10}
    return detect(path, torchvision.models.detection.RetinaNet(small_backbone(), **SMALL, **limits))


@program
def ssd(path):
    build = torchvision.models.detection.ssdlite320_mobilenet_v3_large
    return detect(path, build(weights_backbone=None, num_classes=4, topk_candidates=20, detections_per_img=10))


@program
def yolo_head(path):
    class Head(nn.Module):
        def forward(self, rows):
            scores, classes = rows[:, 4:].sigmoid().max(1)
            likely = scores > 0.6
            rows, scores, classes = rows[likely], scores[likely], classes[likely]
            centres, sizes = rows[:, :2] * 20, rows[:, 2:4].exp() * 10
            boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], 1)
            kept = torchvision.ops.nms(boxes + classes[:, None] * 1000, scores, 0.45)[:300]
            return boxes[kept], scores[kept], classes[kept]

    return export(Head(), path, [{"rows": normal(count, 9)} for count in (50, 1, 8400)], {"rows": {0: "count"}})


# TorchScript.


@program
def scripted_cell(path):
    class Cell(nn.Module):
        def __init__(self):
            super().__init__()
            self.gates = nn.Linear(12, 16)

        def forward(self, x):
            state = torch.zeros(x.size(0), 8)
            states = []
            for t in range(x.size(1)):
                gate, new = self.gates(torch.cat([x[:, t], state], 1)).chunk(2, 1)
                state = state + gate.sigmoid() * (new.tanh() - state)
                states.append(state)
            return torch.stack(states, 1), state

    return scripted(Cell(), path, [{"x": normal(2, 5, 4)}, {"x": normal(1, 90, 4)}], {"x": {0: "batch", 1: "steps"}})


@program
def scripted_lists(path):
    class Lists(nn.Module):
        def forward(self, x):
            prefixes, rows = [], x.unbind(0)
            for i in range(len(rows)):
                if bool(rows[i].sum() > 0) or i == 0:
                    prefixes.append(x[: i + 1] * rows[i])
            total = torch.zeros(3)
            for prefix in prefixes:
                total = total + prefix.mean(0)
            return torch.cat(prefixes), total, prefixes[-1]

    return scripted(Lists(), path, [{"x": normal(count, 3)} for count in (4, 1, 30)], {"x": {0: "count"}})


@program
def scripted_chunks(path):
    class Chunks(nn.Module):
        def forward(self, x):
            parts = [part.softmax(1) for part in x.split(4, 1)]
            y = torch.zeros_like(x)
            for i in range(x.size(0)):
                for j in range(i + 1):
                    y[i] += x[j]
            return torch.cat(parts, 1), y

    return scripted(Chunks(), path, [{"x": normal(3, 10)}, {"x": normal(6, 4)}], {"x": {0: "rows", 1: "columns"}})


class TinyDecoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.project = nn.Embedding(20, 8), nn.Linear(8, 20)

    def scores(self, text):
        rows = self.table(text)
        weights = (rows[:, -1:] @ rows.transpose(1, 2) / 8.0).softmax(-1)
        return self.project((weights @ rows)[:, 0].mul(9.0).sin()).log_softmax(-1)


@program
def greedy_search(path):
    class Greedy(TinyDecoder):
        def forward(self, text):
            ended = torch.zeros(text.size(0), dtype=torch.bool)
            while text.size(1) < 25:
                token = self.scores(text).argmax(-1)
                text = torch.cat([text, token.masked_fill(ended, 0).unsqueeze(1)], 1)
                ended = ended | (token < 3)
                if bool(ended.all()):
                    break
            return text

    prompts = [{"text": integers(20, *shape)} for shape in [(2, 3), (1, 1), (5, 9), (1, 30)]]
    return scripted(Greedy(), path, prompts, {"text": {0: "batch", 1: "length"}})


@program
def beam_search(path):
    class Beams(TinyDecoder):
        def forward(self, text, steps):
            totals = torch.zeros(1)
            for _ in range(int(steps)):
                totals, best = (totals.unsqueeze(1) + self.scores(text)).view(-1).topk(4)
                beams = torch.div(best, 20, rounding_mode="floor")
                text = torch.cat([text[beams], (best % 20).unsqueeze(1)], 1)
            return text, totals

    prompts = [{"text": integers(20, 1, length), "steps": np.array(n)} for length, n in [(3, 4), (1, 12), (2, 0)]]
    return scripted(Beams(), path, prompts, {"text": {1: "length"}})


@program
def packed_lstm(path):
    class Packed(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(4, 6, 2, batch_first=True, bidirectional=True)

        def forward(self, x, lengths):
            packed = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first=True)
            return nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0].squeeze(0)

    batches = [{"x": normal(1, n, 4), "lengths": np.array([n])} for n in (5, 70)]
    return export(Packed(), path, batches, {"x": {0: "batch", 1: "steps"}, "lengths": {0: "batch"}})


@program
def traced_loops(path):
    """The exporter writes a Loop for each of these ops."""

    class Loops(nn.Module):
        def __init__(self):
            super().__init__()
            self.bag = nn.EmbeddingBag(20, 3)

        def forward(self, ids, counts):
            return self.bag(ids, counts.cumsum(0) - counts), ids[: counts.size(0)].repeat_interleave(counts, 0)

    bags = [{"ids": integers(20, sum(counts)), "counts": np.array(counts)} for counts in ([2, 1, 3], [1, 4, 1, 1, 7])]
    return export(Loops(), path, bags, {"ids": {0: "count"}, "counts": {0: "bags"}})


# The higher-order ops of torch.export.


@program
def dynamo_cond(path):
    class Cond(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(4, 4)

        def forward(self, x):
            y = torch.cond(x.sum() > 0, self.layer, torch.cos, (x,))
            return torch.cond(x.shape[0] > 4, lambda v: v.softmax(0), lambda v: v * 2, (y,))

    rows = [{"x": sign * np.abs(normal(count, 4))} for count, sign in [(3, 1), (9, -1), (6, 1)]]
    return export(Cond(), path, rows, {"x": [0]}, dynamo=True)


@program
def dynamo_while(path):
    class While(nn.Module):
        def forward(self, x):
            step = lambda count, v: (count + 1, v * 0.5)  # noqa: E731
            return torch.while_loop(lambda _, v: v.abs().sum() > 0.1, step, (torch.tensor(0), x))

    return export(While(), path, [{"x": normal(3, 4)}, {"x": normal(40, 4)}], {"x": [0]}, dynamo=True)


@program
def dynamo_scan(path):
    class Scan(nn.Module):
        def forward(self, x):
            step = lambda state, row: ((state + row).tanh(), state * row)  # noqa: E731
            return torch._higher_order_ops.scan(step, torch.zeros_like(x[0]), x)

    return export(Scan(), path, [{"x": normal(3, 4)}, {"x": normal(40, 4)}], {"x": [0]}, dynamo=True)
