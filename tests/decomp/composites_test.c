/* The composites beyond the core ops, on small inputs with symbolic sizes. The expected values are worked out
 * from each op's definition, or come from libm. */
#include "base/env.h"
#include "support/samples.h"
#include "support/unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A tensor is written "2 3: 1 2 3 4 5 6", and several are joined by ";". */
typedef struct Example {
    const char *parameters, *body, *inputs, *outputs;
} Example;

#define VECTOR "%x: f64[N]"
#define MATRIX "%x: f64[N, M]"
#define LINE "%x: f64[1, 1, N]"
#define FIVE "1 1 5: 1 2 3 4 5"
#define SIX "2 3: 1 2 3 4 5 6"

static const Example examples[] = {
    {VECTOR, "%y = sign(%x)", "4: -0.2 0 3 nan", "4: -1 0 1 nan"},
    {VECTOR, "%y = is_inf(%x) {positive = false}", "3: inf -inf nan", "3: 0 1 0"},
    {"%a: i32[N], %b: i32[N]", "%q = floor_div(%a, %b) %r = mod(%a, %b) return %q, %r",
     "5: 7 -7 7 -7 -6; 5: 2 2 -2 -2 3", "5: 3 -4 -4 3 -2; 5: 1 1 -1 -1 0"},
    {"%a: f64[N], %b: f64[N]", "%y = floor_div(%a, %b)", "3: 1 -1 1; 3: 0.1 4 0", "3: 9 -1 inf"},
    {VECTOR, "%y = leaky_relu(%x) {alpha = 0.5}", "2: -2 3", "2: -1 3"},
    {VECTOR, "%y = hard_swish(%x)", "3: -4 1.5 4", "3: 0 1.125 4"},
    {VECTOR, "%y = shrink(%x) {threshold = 1, bias = 0.5}", "3: -2 1 2", "3: -1.5 0 1.5"},
    {VECTOR, "%y = softplus(%x)", "3: -1000 0 1000", "3: 0 0.69314718056 1000"},

    {LINE ", %w: f64[1, 1, 2], %b: f64[1]",
     "%y = convolution(%x, %w, %b) {strides = [2], padding = \"same_upper\"}", FIVE "; 1 1 2: 1 10; 1: 100",
     "1 1 3: 121 143 105"},
    {LINE ", %w: f64[1, 1, 2]", "%y = convolution(%x, %w) {strides = [2], padding = \"same_lower\"}",
     FIVE "; 1 1 2: 1 10", "1 1 3: 10 32 54"},
    {LINE ", %w: f64[1, 1, 3]",
     "%y = conv_transpose(%x, %w) {strides = [2], low = [1], output_padding = [1]}",
     "1 1 2: 1 2; 1 1 3: 1 10 100", "1 1 5: 10 102 20 200 0"},
    {"%x: f64[1, 2, N]", "%y = col2im(%x) {sizes = [N + 1], window = [2]}", "1 2 2: 1 2 10 20",
     "1 1 3: 1 12 20"},
    {LINE, "%y = max_pool(%x) {window = [2], strides = [2], ceil_mode = true}", FIVE, "1 1 3: 2 4 5"},
    {LINE, "%y = max_pool(%x) {window = [2], strides = [2], low = [1], high = [1], ceil_mode = true}", FIVE,
     "1 1 3: 1 3 5"},
    {LINE, "%y = max_pool_indices(%x) {window = [2], low = [1]}", "1 1 4: -inf 7 7 2", "1 1 4: 0 1 1 2"},
    {LINE, "%y = avg_pool(%x) {window = [3], strides = [2], low = [1], ceil_mode = true}", FIVE,
     "1 1 3: 1.5 3 4.5"},
    {LINE,
     "%y = avg_pool(%x) {window = [3], strides = [2], low = [1], ceil_mode = true, count_padding = true}",
     FIVE, "1 1 3: 1 3 4.5"},
    {LINE, "%y = lp_pool(%x) {window = [2]}", "1 1 3: -3 4 0", "1 1 2: 5 4"},
    {LINE, "%y = adaptive_avg_pool(%x) {sizes = [3]}", FIVE, "1 1 3: 1.5 3 4.5"},
    {LINE, "%y = adaptive_avg_pool(%x) {sizes = [3]}", "1 1 2: 1 2", "1 1 3: 1 1.5 2"},
    {"%x: f64[1, 1, 2*N]", "%y = adaptive_max_pool(%x) {sizes = [2]}", "1 1 4: 2 1 3 4", "1 1 2: 2 4"},
    {LINE ", %i: i64[1, 1, N]", "%y = max_unpool(%x, %i) {sizes = [2*N]}", "1 1 2: 5 6; 1 1 2: 1 2",
     "1 1 4: 0 5 6 0"},

    {VECTOR, "%y = resize(%x) {sizes = [2*N]}", "2: 1 2", "4: 1 1 2 2"},
    {VECTOR, "%y = resize(%x) {sizes = [2*N]}", "0:", "0:"},
    {VECTOR, "%y = resize(%x) {sizes = [2]}", "4: 1 2 3 4", "2: 1 3"},
    {VECTOR, "%y = resize(%x) {sizes = [2], rounding = \"half_up\"}", "4: 1 2 3 4", "2: 2 4"},
    {VECTOR, "%y = resize(%x) {sizes = [2*N], mode = \"linear\"}", "2: 0 4", "4: 0 1 3 4"},
    {VECTOR, "%y = resize(%x) {sizes = [5], mode = \"linear\", coordinates = \"align_corners\"}", "2: 0 4",
     "5: 0 1 2 3 4"},
    {VECTOR, "%y = resize(%x) {sizes = [1], mode = \"cubic\"}", "4: 32 0 64 0", "1: 35"},
    {VECTOR, "%y = resize(%x) {sizes = [2], mode = \"linear\", antialias = true}", "4: 0 8 0 16", "2: 3 9"},
    {VECTOR ", %s: f32[1]", "%y = resize(%x, %s) {coordinates = \"asymmetric\", rounding = \"floor\"}",
     "3: 1 2 3; 1: 1.5", "4: 1 1 2 3"},
    {LINE ", %g: f64[1, M, 1]", "%y = grid_sample(%x, %g)", "1 1 2: 2 6; 1 3 1: -1 0 9", "1 1 3: 1 4 0"},
    {LINE ", %g: f64[1, M, 1]", "%y = grid_sample(%x, %g) {outside = \"reflect\", align_corners = true}",
     "1 1 2: 2 6; 1 2 1: -1.5 2", "1 1 2: 3 4"},
    {LINE ", %g: f64[1, M, 1]", "%y = grid_sample(%x, %g)", "1 1 2: nan inf; 1 2 1: -9 9", "1 1 2: 0 0"},
    {"%t: f64[N, 1, 2]", "%y = affine_grid(%t) {sizes = [2]}", "1 1 2: 4 1", "1 2 1: -1 3"},
    {"%x: f64[1, 1, N, M], %r: f64[1, 4], %i: i64[1]", "%y = roi_align(%x, %r, %i) {sizes = [1, 2]}",
     "1 1 2 2: 1 2 3 4; 1 4: 0 0 2 2; 1: 0", "1 1 1 2: 2 3"},
    {LINE ", %w: f64[1, 1, 2], %o: f64[1, 2, N - 1]", "%y = deform_conv(%x, %w, %o)",
     "1 1 3: 1 2 3; 1 1 2: 1 10; 1 2 2: 0.5 0 0 1", "1 1 2: 21.5 2"},

    {VECTOR, "%y = border_pad(%x) {low = [2], high = [1], mode = \"reflect\"}", "3: 1 2 3", "6: 3 2 1 2 3 2"},
    {VECTOR, "%y = border_pad(%x) {low = [-1], high = [2], mode = \"edge\"}", "3: 1 2 3", "4: 2 3 3 3"},
    {VECTOR, "%y = border_pad(%x) {low = [3], high = [1], mode = \"wrap\"}", "2: 1 2", "6: 2 1 2 1 2 1"},
    {MATRIX, "%y = crop_or_pad(%x) {sizes = [3, 1]}", SIX, "3 1: 2 5 0"},
    {MATRIX ", %i: i32[1, M]", "%y = gather_elements(%x, %i)", SIX "; 1 3: 1 0 -1", "1 3: 4 2 6"},
    {MATRIX ", %i: i64[N, 2], %u: f64[N, 2]",
     "%y = scatter_elements(%x, %i, %u) {axis = 1, reduction = \"add\"}",
     SIX "; 2 2: 0 0 2 1; 2 2: 10 20 30 40", "2 3: 31 2 3 4 45 36"},
    {MATRIX ", %r: f64[N, 2], %s: i64[N]", "%y = write_cache(%x, %r, %s) {axis = 1, circular = true}",
     SIX "; 2 2: 10 20 30 40; 2: 0 2", "2 3: 10 20 3 40 5 30"},
    {MATRIX ", %l: i64[N]", "%y = reverse_sequence(%x, %l) {axis = 1, batch_axis = 0}", SIX "; 2: 2 3",
     "2 3: 2 1 3 6 5 4"},
    {MATRIX ", %c: bool[M]", "%y = compress(%x, %c) {axis = 1}", SIX "; 3: 1 0 1", "2 2: 1 3 4 6"},
    {"%x: u64[N]", "%y = one_hot(%x) {depth = 2048} %z = reduce_max(%y) return %z", "1: 18446744073709549568",
     ": 0"},
    {"%x: f64[N, 1, 2]",
     "%e = slice(%x) {axes = [1], starts = [0], ends = [N]} %y = col2im(%e) {sizes = [2], window = [1]}",
     "0 1 2:", "0 0 2:"},
    {VECTOR, "%y = lp_norm(%x) {p = inf}", "0:", ": 0"},
    {MATRIX, "%y = eye_like(%x)", SIX, "2 3: 1 0 0 0 1 0"},
    {"%x: i64[N]", "%y = one_hot(%x) {depth = 2}", "3: 0 -1 2", "3 2: 1 0 0 1 0 0"},
    {MATRIX, "%y = triangle(%x) {upper = false}", SIX, "2 3: 1 0 0 4 5 0"},
    {MATRIX, "%y = eye_like(%x) {diagonal = 1}", SIX, "2 3: 0 1 0 0 0 1"},
    {"%x: f64[1, 8, 1, N]",
     "%y = depth_to_space(%x) {block = 2} %z = space_to_depth(%y) {block = 2} return %y, %z",
     "1 8 1 1: 0 1 2 3 4 5 6 7", "1 2 2 2: 0 2 4 6 1 3 5 7; 1 8 1 1: 0 1 2 3 4 5 6 7"},

    {"%x: u8[N]", "%y = argmin(%x) {axis = 0}", "4: 3 0 255 0", ": 1"},
    {MATRIX, "%y = hardmax(%x) {axis = 1}", "1 3: 1 5 5", "1 3: 0 1 0"},
    {VECTOR, "%v, %i = top_k(%x) {k = 3} return %v, %i", "4: 2 7 2 1", "3: 7 2 2; 3: 1 0 2"},
    {VECTOR, "%y, %f, %i, %c = unique(%x) {sorted = false} return %y, %f, %i, %c", "5: 7 2 7 1 2",
     "3: 7 2 1; 3: 0 1 3; 5: 0 1 0 2 1; 3: 2 2 1"},
    {VECTOR, "%y = unique(%x)", "0:", "0:"},
    {MATRIX, "%y, _, %i = unique(%x) return %y, %i", "4 2: 2 1 1 3 2 0 1 3", "3 2: 1 3 2 0 2 1; 4: 2 0 1 0"},
    {MATRIX, "%y = unique(%x) {axis = 1}", "2 3: 5 4 5 1 2 1", "2 2: 4 5 2 1"},
    {"%x: f64[N, 0]", "%y = unique(%x)", "3 0:", "1 0:"},
    {"%b: f64[1, N, 4], %s: f64[1, 1, N], %o: f64[]", "%y = non_max_suppression(%b, %s, %o) {limit = 5}",
     "1 3 4: 0 0 2 2 0 0 2 3 5 5 6 6; 1 1 3: 2 3 1; : 0.5", "2 3: 0 0 1 0 0 2"},
    {"%b: f64[1, N, 4], %s: f64[1, 1, N], %o: f64[]",
     "%y = non_max_suppression(%b, %s, %o) {limit = 1000000}",
     "1 3 4: 0 0 2 2 0 0 2 3 5 5 6 6; 1 1 3: 2 3 1; : 0.5", "2 3: 0 0 1 0 0 2"},
    {MATRIX, "%y = lp_normalize(%x)", "2 2: 3 -4 0 0", "2 2: 0.6 -0.8 0 0"},
    {MATRIX, "%y = log_sum_exp(%x) {axes = [1]}", "2 2: 1000 1000 -inf -inf", "2: 1000.69314718056 -inf"},
    {VECTOR, "%y = standardize(%x)", "2: 1000001 1000005", "2: -1 1"},
    {MATRIX, "%y = local_response_norm(%x) {size = 2, alpha = 2, beta = 0.5, bias = 0}", "1 2: 3 4",
     "1 2: 0.6 1"},
    {VECTOR, "%y = cumulate(%x) {axis = 0, reduction = \"mul\", exclusive = true, reverse = true}",
     "3: 2 3 4", "3: 12 4 1"},
    {MATRIX ", %t: i64[N], %w: f64[M]", "%y = nll_loss(%x, %t, %w) {ignore_index = 9}",
     "3 2: -1 -2 -3 -4 -5 -6; 3: 1 9 0; 2: 1 3", ": 2.75"},
    {"%x: f64[N, 3, 3]", "%y = determinant(%x)", "2 3 3: 0 2 0 3 0 0 1 1 4 0 1 2 0 3 4 0 5 6", "2: -24 0"},
    {MATRIX, "%y = determinant(%x)", "4 4: 0 0 0 2 0 3 1 0 1 5 9 7 0 1 2 4", ": 10"},
    {MATRIX, "%y = determinant(%x)", "0 0:", ": 1"},
    {"%x: f64[2, 0, 0]", "%y = determinant(%x)", "2 0 0:", "2: 1 1"},
    {"%x: f64[1, 1]", "%y = determinant(%x)", "1 1: -3", ": -3"},
    {"%x: f64[0, 1, 1], %w: f64[1, 1]", "%y, %h = rnn(%x, %w, %w, none, none, %w) return %y, %h",
     "0 1 1:; 1 1: 3", "0 1 1:; 1 1: 3"},

    {MATRIX, "%y = einsum(%x, %x) {equation = \"ij,kj\"}", SIX, "2 2: 14 32 32 77"},
    {"%x: f64[N, M, M]", "%y = einsum(%x) {equation = \"...ii->...\"}", "1 2 2: 1 2 3 4", "1: 5"},
    {"%q: f64[1, 2, N, 1], %v: f64[1, 1, N, 1]", "%y = attention(%q, %v, %v) {causal = true}",
     "1 2 2 1: 0 0 9 0.5493061443340549; 1 1 2 1: 2 4", "1 2 2 1: 2 3 2 3.5"},
    {"%q: f64[1, 1, N, 1], %v: f64[1, 1, M, 1], %l: i64[1]",
     "%y = attention(%q, %v, %v, none, %l) {causal = true, before = 1}",
     "1 1 4 1: 0 0 0 0; 1 1 4 1: 2 4 8 16; 1: 3", "1 1 4 1: 0 2 3 6"},
    {"%q: f64[1, 1, N, 1], %v: f64[1, 1, M, 1]", "%y = attention(%q, %v, %v) {causal = true, past = M - N}",
     "1 1 3 1: 0 0 0; 1 1 2 1: 2 4", "1 1 3 1: 0 2 3"},
    {"%q: f64[1, 1, 1, 1], %m: f64[1]",
     "%y, %s = attention(%q, %q, %q, %m) {softcap = 2, scores = \"masked\"} return %s", "1 1 1 1: 10; 1: 5",
     "1 1 1 1: 7"},
    {VECTOR ", %c: f64[2], %s: f64[2]", "%y = rotary_embedding(%x, %c, %s)", "5: 1 2 3 4 5; 2: 0 1; 2: 1 0",
     "5: -3 2 1 4 5"},
    {"%x: f64[3, N, 1], %w: f64[1, 1], %l: i32[N]",
     "%y, %h = rnn(%x, %w, %w, none, %l) {activation = \"relu\", reverse = true} return %y, %h",
     "3 1 1: 1 2 3; 1 1: 2; 1: 2", "3 1 1: 10 4 0; 1 1: 10"},
    {"%x: f64[N, 1, 1], %w: f64[1, 1]",
     "%y, %h = rnn(%x, %w, %w) {activation = \"relu\", reverse = true} return %y, %h", "2 1 1: 1 2; 1 1: 2",
     "2 1 1: 10 4; 1 1: 10"},
    {"%x: f64[N, 2, 1], %w: f64[1, 1], %l: i32[2]",
     "%y, %h = rnn(%x, %w, %w, none, %l) {activation = \"relu\"} return %y, %h",
     "2 2 1: 1 1 2 2; 1 1: 2; 2: 1 9", "2 2 1: 2 2 0 8; 2 1: 2 8"},
    {"%x: f64[N, 1, 1], %w: f64[1, 1]", "%y = rnn(%x, %w, %w) {activation = \"affine\", parameters = [3, 1]}",
     "3 1 1: 1 2 0; 1 1: 2", "3 1 1: 7 55 331"},
    {"%x: f64[N, 1, 1], %w: f64[1, 1], %h: f64[1, 1]",
     "%y, %l = rnn(%x, %w, %w, none, none, %h) return %y, %l", "0 1 1:; 1 1: 2; 1 1: 5", "0 1 1:; 1 1: 5"},
    {"%x: f64[N, 1, 1], %w: f64[1, 1]",
     "%p = nonzero(%x) %t = transpose(%p) {perm = [1, 0]} %g = gather_nd(%x, %t) %s = unsqueeze(%g) {axes = "
     "[1, 2]} "
     "%y = rnn(%s, %w, %w) {activation = \"relu\"}",
     "4 1 1: 1 0 0 2; 1 1: 2", "2 1 1: 2 8"},
    /* x has the levels 255 and 51, so 1.001 counts as 1. The gates are 1, and the candidate is 2 x + 2 h. */
    {"%x: f32[N, 1, 1], %w: i8[4, 1], %b: f32[8], %s: f32[], %z: i8[]",
     "%y = quantized_lstm(%x, %w, %w, %b, none, none, none, none, %s, %z, %s, %z) "
     "{gate_activation = \"relu\", activation = \"relu\", output_activation = \"relu\"}",
     "2 1 1: 5 1.001; 4 1: 3 3 3 7; 8: 1 1 1 0 0 0 0 0; : 0.5; : 3", "2 1 1: 10 32"},
    {"%x: f64[1, N, 1], %w: f64[3, 1], %h: f64[N, 1]",
     "%y = gru(%x, %w, %w, none, none, %h) {activation = \"relu\"}", "1 1 1: 3; 3 1: 0 0 2; 1 1: 4",
     "1 1 1: 7"},
    {"%x: f64[2, N, 1], %w: f64[4, 1]",
     "%y, %h, %c = lstm(%x, %w, %w) {activation = \"relu\", output_activation = \"relu\"} return %y, %c",
     "2 1 1: 4 2; 4 1: 0 0 0 2", "2 1 1: 2 3; 1 1: 6"},
    {"%x: f64[N, 1]",
     "%y = dft(%x) {one_sided = true} %z = dft(%y) {one_sided = true, inverse = true} return %y, %z",
     "4 1: 1 2 3 4", "3 2: 10 0 -2 2 -2 0; 4 1: 1 2 3 4"},
    {"%x: f64[1, N, 1]", "%y = stft(%x) {length = 2, step = 2}", "1 5 1: 1 2 3 5 9",
     "1 2 2 2: 3 0 -1 0 8 0 -2 0"},
    {VECTOR, "%y = cosine_window() {size = N, coefficients = [0.5, -0.5]}", "4: 0 0 0 0", "4: 0 0.5 1 0.5"},
    {"%x: f32[N], %s: f32[], %z: u8[]", "%y = quantize(%x, %s, %z) %r = dequantize(%y, %s, %z) return %y, %r",
     "4: -100 1 3 1000; : 2; : 10", "4: 0 10 12 255; 4: -20 0 4 490"},
    {"%x: f32[N], %s: f32[], %z: i8[]", "%y = quantize(%x, %s, %z)", "2: -8 1000; : 2; : 1", "2: -3 127"},
    {"%a: u8[N, 999], %z: u8[]", "%b = const() {value = 255} : u8[999] %y = integer_matmul(%a, %b, %z)",
     "0 999: ; : 0", "0:"},
    {"%z: u8[]", "%a = const() {value = 255} : u8[999] %y = integer_matmul(%a, %a, %z)", ": 0", ": 64959975"},
    {"%x: i8[1, 1, N], %w: u8[1, 1, 2], %z: i8[]", "%y = integer_convolution(%x, %w, %z) {low = [1]}",
     "1 1 2: -128 127; 1 1 2: 1 255; : 1", "1 1 2: -32895 32001"},
    {"%x: f32[N]", "%y, %s, %z = dynamic_quantize(%x) return %y, %s, %z", "3: -10 4 500",
     "3: 0 7 255; : 2; : 5"},
};

static const struct {
    const char *parameters, *body;
    dimc_status status;
    const char *message;
} refusals[] = {
    {LINE, "%y = max_pool(%x) {window = [2], strides = [0]}", DIMC_INVALID, "a stride must be at least 1"},
    {LINE, "%y = avg_pool(%x) {window = [2, 2]}", DIMC_INVALID, "the window has 2 axes"},
    {LINE, "%y = conv_transpose(%x, %x) {low = [1, 1]}", DIMC_INVALID, "'low' needs one entry"},
    {"%x: f64[2]", "%y = border_pad(%x) {low = [2], high = [0], mode = \"reflect\"}", DIMC_INVALID,
     "shorter than its axis"},
    {"%x: f64[2]", "%y = top_k(%x) {k = 3}", DIMC_INVALID, "k must be"},
    {VECTOR, "%y = random_uniform() {shape = [2], low = -3e38, high = 3e38}", DIMC_INVALID, "finite in f32"},
    {VECTOR, "%r = const() {value = 1.5} : f32[] %y = dropout(%x, %r)", DIMC_INVALID, "from 0 to 1, not 1.5"},
    {VECTOR, "%y = resize(%x)", DIMC_INVALID, "scales or sizes"},
    {MATRIX, "%y = resize(%x) {axes = [1, -1], sizes = [2, 2]}", DIMC_INVALID, "listed twice"},
    {MATRIX, "%y = einsum(%x) {equation = \"ij,jk\"}", DIMC_INVALID, "one term for each"},
    {MATRIX, "%y = einsum(%x) {equation = \"ij->k\"}", DIMC_INVALID, "come from an operand"},
    {MATRIX, "%y = einsum(%x) {equation = \"ij-\"}", DIMC_INVALID, "holds letters"},
    {MATRIX, "%y = resize(%x) {sizes = []}", DIMC_INVALID, "'sizes' needs one entry"},
    {"%x: f64[2]", "%y = resize(%x, none, %x) {sizes = [4]}", DIMC_INVALID, "roi needs"},
    {LINE, "%y = max_pool(%x) {window = [2], low = [1], padding = \"same_upper\"}", DIMC_INVALID, "explicit"},
    {LINE, "%y = lp_pool(%x) {window = [2], p = inf}", DIMC_INVALID, "p must be finite"},
    {LINE, "%y = conv_transpose(%x, %x) {output_padding = [-1]}", DIMC_INVALID, "cannot be negative"},
    {"%x: f64[1, 1, 2, 2, 2]", "%y = adaptive_avg_pool(%x) {sizes = [1, -1, -1]}", DIMC_INVALID, "a bin"},
    {"%x: f64[]", "%y = mel_filters(%x, %x, %x) {count = -1, length = 4}", DIMC_INVALID, "count must be"},
    {MATRIX, "%y = standardize(%x) {epsilon = nan}", DIMC_INVALID, "epsilon must be 0 or more"},
    {VECTOR, "%y = celu(%x) {alpha = 0}", DIMC_INVALID, "cannot be 0"},
    {"%x: f64[0, 1, 1], %w: f64[1, 1]", "%y = rnn(%x, %w, %w) {activation = \"exp\"}", DIMC_INVALID,
     "activation must be"},
    {"%x: f64[N, 1, 1], %w: i32[1, 1]", "%y = rnn(%x, %w, %w)", DIMC_INVALID, "r must be f64"},
    {"%x: f64[2, 3]", "%y = determinant(%x)", DIMC_INVALID, "must be square"},
    {"%x: f64[N, 1, 1], %w: f64[1, 1]", "%y = rnn(%x, %w, %w) {activation = \"affine\", parameters = [2]}",
     DIMC_INVALID, "affine takes 2"},

};

static const struct {
    const char *op;
    double (*exact)(double);
} functions[] = {
    {"tan", tan},   {"asin", asin},   {"acos", acos},   {"atan", atan},   {"sinh", sinh},
    {"cosh", cosh}, {"asinh", asinh}, {"acosh", acosh}, {"atanh", atanh}, {"ceil", ceil},
};

/* Returns where the numbers end. */
static const char *parse_numbers(const char *text, double *numbers, int *count)
{
    for (*count = 0;; ++*count) {
        char *end;
        numbers[*count] = strtod(text, &end);
        if (end == text)
            return text + strspn(text, " ");
        text = end;
    }
}

static void parse_samples(const char *text, Samples *samples)
{
    for (samples->count = 0; *text; text += *text == ';') {
        Sample *sample = &samples->items[samples->count++];
        text = parse_numbers(text, sample->at, &sample->rank);
        for (int i = 0; i < sample->rank; i++)
            sample->shape[i] = (int64_t)sample->at[i];
        text = parse_numbers(text + 1, sample->at, &sample->count);
    }
}

static void run(const char *parameters, const char *body, const Samples *inputs, Samples *outputs)
{
    dimc_graph *graph = sample_function(parameters, body);
    expect_no_error();
    ck_assert_msg(sample_run(graph, sample_program(graph, "decompose"), inputs, outputs), "%s", body);
}

static bool is_near(double got, double want, double tolerance)
{
    return got == want || (isnan(got) && isnan(want)) || (isfinite(want) && fabs(got - want) <= tolerance);
}

START_TEST(gives_the_values_of_its_definition)
{
    const Example *example = &examples[_i];
    static Samples inputs, got, want;
    parse_samples(example->inputs, &inputs);
    parse_samples(example->outputs, &want);
    run(example->parameters, example->body, &inputs, &got);
    ck_assert_int_eq(got.count, want.count);
    for (int i = 0; i < want.count; i++) {
        const Sample *a = &got.items[i], *b = &want.items[i];
        ck_assert_msg(a->rank == b->rank && !memcmp(a->shape, b->shape, (size_t)b->rank * sizeof(int64_t)),
                      "%s: result %d has another shape", example->body, i);
        for (int j = 0; j < a->count; j++)
            ck_assert_msg(is_near(a->at[j], b->at[j], 1e-6), "%s: element %d of result %d is %g, not %g",
                          example->body, j, i, a->at[j], b->at[j]);
    }
}
END_TEST

START_TEST(names_what_is_wrong)
{
    dimc_graph *graph = sample_function(refusals[_i].parameters, refusals[_i].body);
    ck_assert_ptr_null(dimc_graph_new_compiled(graph, NULL));
    expect_error(refusals[_i].status, refusals[_i].message);
}
END_TEST

START_TEST(unique_needs_no_constraint)
{
    dimc_graph *graph = sample_function(VECTOR, "%y, _, %inverse, %counts = unique(%x) {sorted = false}");
    ck_assert_ptr_null(strstr(dimc_print_graph(graph, false), "require"));
}
END_TEST

START_TEST(keeps_its_relative_accuracy_in_f32)
{
    static Samples inputs, got;
    parse_samples("17: 0 1e-20 -1e-6 0.3 -0.9999 1 -1 1.0001 7 -89 89 1e9 -3e20 3e38 inf -inf nan", &inputs);
    char body[64];
    snprintf(body, sizeof body, "%%y = %s(%%x)", functions[_i].op);
    run("%x: f32[N]", body, &inputs, &got);
    for (int i = 0; i < inputs.items[0].count; i++) {
        double x = (float)inputs.items[0].at[i], want = (float)functions[_i].exact(x);
        ck_assert_msg(is_near(got.items[0].at[i], want, 1e-6 * fabs(want)), "%s(%g) is %.9g, not %.9g",
                      functions[_i].op, x, got.items[0].at[i], want);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    give_each_test_a_context(tests);
    tcase_add_loop_test(tests, gives_the_values_of_its_definition, 0, COUNT(examples));
    tcase_add_loop_test(tests, names_what_is_wrong, 0, COUNT(refusals));
    tcase_add_test(tests, unique_needs_no_constraint);
    tcase_add_loop_test(tests, keeps_its_relative_accuracy_in_f32, 0, COUNT(functions));
}
