"""Paddle layers with branches, loops, tensor arrays, recurrent layers and NMS. Paddle converts their Python."""

import paddle
from paddle import nn
from paddle_cases import ROWS, indices, positive, size

CASES = {}


class Wrapped(nn.Layer):
    """`function(*layers, *inputs)`. Paddle's converter follows the call."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.parts = function, nn.LayerList(layers)

    def forward(self, first, second=None):
        inputs = [first] if second is None else [first, second]
        return self.function(*self.parts, *inputs)


def case(function, *inputs, layers=lambda: (), name=None):
    """Not a decorator, since Paddle's converter would apply it again."""
    described = [item if isinstance(item, tuple) else (item, "float32", None, None) for item in inputs]
    CASES[name or function.__name__] = (lambda: Wrapped(function, *layers()), described)


def if_on_data(linear, x):
    if x[0, 0, 0] > 0:
        y, z = linear(x), x[:, :2]
    else:
        y, z = x * 2, x[:, 1:]
    return y, z


def if_on_size(x):
    y = x
    if size(x, 1) % 2 == 0:
        y = x.reshape([size(x, 0), size(x, 1) // 2, 2, 8]).sum(2)
    elif size(x, 0) > 1:
        y = x[:, 1:] + 1
    return y


def if_returns_early(x):
    if x.mean() > 0:
        return x + 1
    return x - 1


def if_writes_in_place(x):
    y = x * 1.0
    if x[0, 0, 0] > 0:
        y[:, 0] = 5.0
    return y


def for_over_a_size(linear, x):
    h = paddle.zeros([size(x, 0), 8])
    for i in range(size(x, 1)):
        h = paddle.tanh(linear(h) + x[:, i])
    return h


def while_on_data(x):
    count = paddle.zeros([], "int64")
    while x.abs().max() > 0.01:
        x = x / 2
        count += 1
    return x, count


def loop_grows_a_tensor(x):
    cache = x[:, :1]
    for i in range(size(x, 1)):
        cache = paddle.concat([cache, cache[:, -1:] + x[:, i].unsqueeze(1)], 1)
    return cache


def loop_breaks(x):
    total = paddle.zeros([8])
    for i in range(size(x, 1)):
        if x[0, i, 0] < -1:
            continue
        total += x[0, i]
        if total.max() > 2:
            break
    return total


def loops_nest(x):
    total = paddle.zeros([8])
    for i in range(size(x, 0)):
        for j in range(size(x, 1)):
            total = total * 0.5 + x[i, j]
    return total


def loop_fills_rows(x):
    y = paddle.zeros_like(x)
    for i in range(size(x, 1)):
        y[:, i] = x[:, i] * 2
    return y


def list_grows(x):
    rows = []
    for i in range(size(x, 1)):
        rows.append(x[:, i] * 2)
    return paddle.stack(rows, 1), paddle.concat(rows, 0), paddle.concat(rows, 1)


def list_is_read_in_the_loop(x):
    rows = [x[:, 0]]
    for i in range(size(x, 1)):
        rows.append(rows[-1] + rows[0] * x[:, i])
    last = rows.pop()
    return last, paddle.stack(rows), rows[1]


def list_of_different_lengths(x):
    found = []
    for i in range(size(x, 0)):
        found.append(paddle.gather(x[i], paddle.nonzero(x[i, :, 0] > -0.5).flatten()))
    return paddle.concat(found)


def list_grows_in_a_branch(x):
    rows = [x[:, 0]]
    for i in range(size(x, 1)):
        if x[0, i, 0] > 0:
            rows.append(x[:, i])
    return paddle.stack(rows)


def list_feeds_the_next_trip(x):
    rows = [x[:, 0]]
    for i in range(size(x, 1)):
        rows.append(paddle.tanh(rows[-1] + x[:, i]))
    return paddle.stack(rows), paddle.stack(rows[1:3])


def list_grows_in_nested_loops(x):
    """Paddle saves no loop whose only effect is in an inner one, so there is a sum too."""
    rows, total = [], paddle.zeros([8])
    for i in range(size(x, 0)):
        total = total + x[i].sum(0)
        for j in range(size(x, 1)):
            rows.append(x[i, : j + 1].sum(0))
    return paddle.stack(rows), total


def list_is_overwritten(x):
    rows = [x[:, 0], x[:, 1], x[:, 2]]
    for i in range(size(x, 1)):
        rows.append(x[:, i])
        rows[x[0, i, :3].argmax()] = x[:, i] * 2
    return paddle.stack(rows)


def norm_in_a_branch(norm, x):
    if x[0, 0, 0] > 0:
        x = norm(x)
    return norm(x)


def array_ops(x):
    array = paddle.tensor.create_array("float32")
    for i in range(3):
        paddle.tensor.array_write(x[:, i], paddle.full([1], i, "int64"), array)
    paddle.tensor.array_write(x[:, 4], paddle.full([1], 1, "int64"), array)
    return paddle.tensor.array_read(array, paddle.full([1], 1, "int64")), paddle.concat(array, 1)


def asserts(x):
    for _ in range(size(x, 0)):
        assert x.max() < 100
        x = x + 1
    return x


def cell_in_a_loop(layer, x):
    return layer(x)


def cells_with_lengths(layer, x, lengths):
    return layer(x, sequence_length=lengths)[0]


def all_results(layer, x):
    return paddle.utils.flatten(layer(x))


def with_lengths(layer, x, lengths):
    return paddle.utils.flatten(layer(x, sequence_length=lengths.cast("int32")))


def corners(raw):
    return paddle.concat([raw[..., :2], raw[..., :2] + raw[..., 2:]], -1)


def suppression(name, threshold, top_k, keep, overlap, normalized=True, eta=1.0, background=-1):
    settings = threshold, top_k, keep, overlap, normalized, eta, background

    def shared_boxes(raw, scores):
        return paddle._C_ops.multiclass_nms3(corners(raw) * 4, scores, None, *settings)

    def boxes_of_each_class(raw, scores):
        count = paddle.shape(raw)[:1]
        counts = paddle.concat([count // 3, count * 0, count - count // 3]).cast("int32")
        return paddle._C_ops.multiclass_nms3(corners(raw) * 4, scores, counts, *settings)

    case(shared_boxes, positive(["N", "H", 4]), positive(["N", 3, "H"]), name=f"multiclass_nms3-{name}")
    case(boxes_of_each_class, positive(["H", 3, 4]), positive(["H", 3]), name=f"multiclass_nms3-{name}-regions")


def nms(raw, scores):
    return paddle.vision.ops.nms(corners(raw), 0.3), paddle.vision.ops.nms(corners(raw), 0.4, scores)


for function in (
    if_on_size,
    if_returns_early,
    if_writes_in_place,
    while_on_data,
    loop_grows_a_tensor,
    loop_breaks,
    loops_nest,
    loop_fills_rows,
    list_grows,
    list_is_read_in_the_loop,
    list_of_different_lengths,
    list_grows_in_a_branch,
    list_feeds_the_next_trip,
    list_grows_in_nested_loops,
    list_is_overwritten,
    array_ops,
    asserts,
):
    case(function, ROWS)
case(norm_in_a_branch, ROWS, layers=lambda: [nn.BatchNorm1D(8, data_format="NLC")])
case(if_on_data, ROWS, layers=lambda: [nn.Linear(8, 8)])
case(for_over_a_size, ROWS, layers=lambda: [nn.Linear(8, 8)])
case(cell_in_a_loop, ROWS, layers=lambda: [nn.RNN(nn.GRUCell(8, 4))])
case(cells_with_lengths, ROWS, indices(["N"], 6, 1), layers=lambda: [nn.BiRNN(nn.LSTMCell(8, 4), nn.LSTMCell(8, 4))])
case(nms, positive(["H", 4]), positive(["H"]))
for kind in nn.SimpleRNN, nn.GRU, nn.LSTM:
    case(all_results, ROWS, layers=lambda k=kind: [k(8, 4)], name=kind.__name__)
    case(
        with_lengths,
        ROWS,
        indices(["N"], 6, 1),
        layers=lambda k=kind: [k(8, 4, num_layers=2, direction="bidirect", dropout=0.5)],
        name=f"{kind.__name__}-deep",
    )
case(all_results, ROWS, layers=lambda: [nn.SimpleRNN(8, 4, time_major=True, activation="relu")], name="SimpleRNN-relu")
suppression("all", 0.0, -1, -1, 0.3)
suppression("few", 0.3, 6, 5, 0.4, background=1)
suppression("pixels", 0.2, 1000, 100, 0.8, normalized=False, eta=0.9)
suppression("none", 2.0, 10, 10, 0.5)
