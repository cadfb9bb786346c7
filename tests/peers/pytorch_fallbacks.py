"""The entries of PyTorch's op samples that test_pytorch_ops.py treats apart."""

# An entry whose name holds one of these is not run: it gives random or unset elements, or works on complex or sparse
# tensors or on factors of matrices, all of which stay in PyTorch.
UNCOMPARABLE = """
rand dropout normal_ bernoulli multinomial uniform exponential geometric cauchy rrelu empty resize jiterator fft stft
sparse complex polar cfloat cdouble chalf svd qr cholesky solve pinv logdet matrix_exp pca linalg.e linalg.l linalg.i
linalg.det linalg.slogdet linalg.cond linalg.matrix_ linalg.householder linalg.tensor lu_unpack
""".split()

# An entry whose name starts with one of these may leave an op to PyTorch. For any other, that fails the test.
EXPECTED_FALLBACKS = tuple(
    """
_segment_reduce _upsample_bilinear2d_aa as_strided_scatter gcd hash_tensor histogram igamma lcm lu
nn.functional.ctc_loss nn.functional.fractional_max_pool nn.functional.linear_cross_entropy norm special.airy
special.bessel special.chebyshev special.hermite special.laguerre special.legendre special.modified_bessel_k
special.scaled_modified special.shifted_chebyshev special.spherical special.zeta
""".split()
)

# These are not run in a type with few values. Which of equal elements they pick is unspecified, or eager PyTorch rounds
# each step of them to bf16.
NEED_FINE_VALUES = ("sort", "argsort", "topk", "kthvalue", "addbmm", "grid_sampler", "nn.functional.grid_sample")
