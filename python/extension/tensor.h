/* Python's tensors as DLTensors, without a copy and without NumPy's headers. */
#ifndef DIMC_PYTHON_EXTENSION_TENSOR_H
#define DIMC_PYTHON_EXTENSION_TENSOR_H

#include "python/extension/convert.h"

enum { MOST_AXES = 64 }; /* NumPy's limit */

/* What a DLTensor that shows a Python object points to. */
typedef struct TensorHold {
    PyObject *owner; /* keeps the data alive */
    bool is_writable;
    int64_t shape[MOST_AXES], strides[MOST_AXES];
} TensorHold;

int find_numpy(void);

/* Views a NumPy array or a DLPack capsule. Returns false, which is no error, for any other object and for an
 * array that DLPack cannot describe. The caller releases `hold->owner`. */
bool view_tensor(PyObject *object, DLTensor *tensor, TensorHold *hold);
/* Views what dimc.tensors.convert gives, or sets the error. That may also be (bytes as an array, dtype,
 * shape), which is how 4-bit elements travel. */
bool view_converted(PyObject *object, DLTensor *tensor, TensorHold *hold);
/* The same as a `to_` function. */
DLTensor *to_tensor(PyObject *keep, PyObject *object);

/* Sets those fields of a tensor whose `shape` has room for MOST_AXES. Returns whether no error is set. */
bool read_type_and_shape(PyObject *dtype, PyObject *shape, DLTensor *tensor);
PyObject *new_array(PyObject *numpy_dtype, int rank, const int64_t *shape); /* numpy.empty */

#endif
