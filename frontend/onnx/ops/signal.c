/* ONNX's Fourier transforms, windows and mel filters. */
#include "frontend/onnx/mapping.h"

static Value map_dft(OnnxNode *node)
{
    Value length = onnx_optional(node, 1);
    Ints axis = node->opset < 20 ? INTS(onnx_int(node, "axis", 1)) : onnx_setting(node, "axis", 2);
    return Op("dft", VALUES(onnx_input(node, 0)),
              ATTRS(A_INT("axis", axis.count ? axis.items[0] : -2),
                    A_DIM(length ? "length" : NULL, length ? SizeFrom(length) : NULL),
                    A_BOOL("inverse", onnx_int(node, "inverse", 0)),
                    A_BOOL("one_sided", onnx_int(node, "onesided", 0))));
}

static Value map_stft(OnnxNode *node)
{
    Value x = onnx_input(node, 0), window = onnx_optional(node, 2), given = onnx_optional(node, 3);
    if (rank_of(x) == 2) /* exporters leave out the axis of a real signal's parts */
        x = InsertAxis(x, -1);
    Dim step = SizeFrom(onnx_input(node, 1)), length = window ? dim_of(window, 0) : dim_of(x, 1);
    return Op("stft", VALUES(x, window),
              ATTRS(A_DIM("length", given ? SizeFrom(given) : length), A_DIM("step", step),
                    A_BOOL("one_sided", onnx_int(node, "onesided", 1))));
}

enum { HANN, HAMMING, BLACKMAN };

/* The exact Hamming window of the first opsets became the usual one in opset 29. */
static Value map_window(OnnxNode *node)
{
    int kind = node->op->variant;
    double terms[] = {kind == BLACKMAN ? 0.42 : 0.5, -0.5, 0.08};
    if (kind == HAMMING) {
        terms[0] = node->opset < 29 ? 25.0 / 46 : onnx_float(node, "alpha", 0.54);
        terms[1] = node->opset < 29 ? -21.0 / 46 : -onnx_float(node, "beta", 0.46);
    }
    Values results = build(node->graph, "cosine_window", NO_VALUES,
                           ATTRS(A_DIM("size", SizeFrom(onnx_input(node, 0))),
                                 A_FLOATS("coefficients", ((Floats){terms, kind == BLACKMAN ? 3 : 2})),
                                 A_BOOL("periodic", onnx_int(node, "periodic", 1)),
                                 A_DTYPE("to", onnx_dtype(node, "output_datatype", F32))));
    return results.items[0];
}

static Value map_mel_weight_matrix(OnnxNode *node)
{
    Dim count = SizeFrom(onnx_input(node, 0)), length = SizeFrom(onnx_input(node, 1));
    return Op("mel_filters", VALUES(onnx_input(node, 2), onnx_input(node, 3), onnx_input(node, 4)),
              ATTRS(A_DIM("count", count), A_DIM("length", length),
                    A_DTYPE("to", onnx_dtype(node, "output_datatype", F32))));
}

const OnnxOp onnx_signal_ops[] = {
    {"DFT", .map = map_dft, .axes_input = 2},
    {"STFT", .map = map_stft},
    {"HannWindow", map_window, .variant = HANN},
    {"HammingWindow", map_window, .variant = HAMMING},
    {"BlackmanWindow", map_window, .variant = BLACKMAN},
    {"MelWeightMatrix", .map = map_mel_weight_matrix},
    {.name = NULL},
};
