/* ONNX's Attention and RotaryEmbedding, and what ONNX Runtime's forms of attention share with them. Heads are
 * apart in [batch, heads, sequence, features], and side by side in [batch, sequence, heads * features]. */
#ifndef DIMC_FRONTEND_ONNX_OPS_ATTENTION_H
#define DIMC_FRONTEND_ONNX_OPS_ATTENTION_H

#include "frontend/onnx/mapping.h"

Value SplitHeads(Value x, Dim heads);
Value JoinHeads(Value x);
/* x with its heads apart. If they are not yet, the attribute `count_name` says how many there are. */
Value onnx_split_heads(const OnnxNode *node, Value x, const char *count_name);
/* Rotates x, whose heads are apart. The tables have a row for each position, and `positions` is [batch,
 * sequence]; or that is NULL, and they are [batch, sequence, pairs]. */
Value Rotated(Value x, Value cosines, Value sines, Value positions, bool interleaved);

/* ONNX Runtime's attribute `scale`, where 0 stands for the default. */
static inline Attr onnx_attention_scale(const OnnxNode *node)
{
    double scale = onnx_float(node, "scale", 0);
    return (Attr)A_FLOAT(scale != 0 ? "scale" : NULL, scale);
}

#endif
