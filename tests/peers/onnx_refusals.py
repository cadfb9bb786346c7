"""The operator tests of the `onnx` package that dimc is expected to refuse with exit status 3.

Each table maps words of the refusal to the cases that get it, as regular expressions for their whole names without
"test_". A refusal that is not listed fails, and so does a listed case that is accepted.
"""

import re

UNSUPPORTED = {
    "the element type float8": r"cast(like)?_.*FLOAT8E.* (de)?quantizelinear_e[45]m.*",
    "the element type float4": r"cast(like)?_.*FLOAT4E.* (de)?quantizelinear_float4e2m1",
    "the element type int2": r"cast(like)?_(.*_)?INT2(_.*)? (de)?quantizelinear_int2",
    "the element type uint2": r"cast(like)?_(.*_)?UINT2(_.*)? (de)?quantizelinear_uint2",
    "the element type string": r"equal_string.* regex_.* string_.* strnormalizer_.* ai_onnx_ml_label_encoder_.*",
    "an input that is no tensor": r"""
        identity_(opt|sequence) loop13_seq loop16_seq_none sequence_(insert|map)_.*
        optional_get_element_(optional_)?sequence""",
    "an output that is no tensor": r"split_to_sequence_.* if_(opt|seq)",
    "DequantizePacked": r"dequantizepacked_.*",
    "FlexAttention": r"flexattention(?!.*_expanded).*",
    "GroupedMatMul": r"groupedmatmul(?!.*_expanded).*",
    "LinearAttention": r"linear_attention_(?!.*_expanded).*",
    "LogCumSumExp": r"logcumsumexp_(?!.*_expanded).*",
    "Pack": r"pack_(?!.*_expanded).*",
    "Unpack": r"unpack_(?!.*_expanded).*",
    "ImageDecoder": r"image_decoder_.*",
    "TfIdfVectorizer": r"tfidfvectorizer_.*",
    "ai.onnx.ml.": r"ai_onnx_ml_(array_feature_extractor|binarizer|tree_ensemble_.*)",
    "ai.onnx.preview.training.": r"(adagrad|adam|momentum)(_multiple)? nesterov_momentum",
}

# Real models give these as constants, and dimc needs that to know a rank or a count. The cases give them as inputs.
# They are refused as they stand, and then run with those inputs turned into constants.
NEEDS_CONSTANTS = {
    "If whose branches disagree in the rank": r"affine_grid_3d_align_corners_expanded",
}


def entries(table):
    return [(pattern, words) for words, patterns in table.items() for pattern in patterns.split()]


def expected_refusal(table, case):
    """The words that the table gives for a case, or None."""
    return next((words for pattern, words in entries(table) if re.fullmatch(f"test_{pattern}", case)), None)
