/* A target is something that runs kernels: the CPU, or a device. This table is all that the rest of the
 * runtime knows of one. It is used in three phases:
 *
 *     planning    the planner asks what it may fuse, and how a contraction's operands should lie in memory
 *     compiling   once a program: the target turns each kernel into code of its own
 *     running     an Executor, one for each execution, gives memory, binds steps to sizes and launches them
 *
 * Each target puts the table at the start of a larger struct of its own, and likewise its Executor. */
#ifndef DIMC_RUNTIME_KERNEL_TARGET_H
#define DIMC_RUNTIME_KERNEL_TARGET_H

#include "runtime/kernel/frame.h"

#include <stdatomic.h>

typedef struct Target Target;

/* How a target can run a primitive. */
typedef enum Support {
    SUPPORT_DENSE,  /* only as a KERNEL_DENSE, which it may leave to the reference engine */
    SUPPORT_STORED, /* in the kind of kernel that is made for it, where its result is stored at once */
    SUPPORT_FUSED,  /* and later ops may join that kernel */
} Support;

/* How a target wants the operands and the result of a contraction. */
typedef struct ContractionFormat {
    DType dtype;
    bool dense;          /* the operands are dense and row-major; otherwise any strides will do */
    bool channels_last;  /* the order of a conv's or a window's result, and the best one for x */
    bool reorders_x;     /* that order repays a copy of an x that is in memory already */
    bool images_last;    /* in place of that order, x has its first axis innermost */
    bool follows_x;      /* a row-major x is as good, and then gives a row-major result */
    bool filters_last;   /* a conv's weights lie as [window..., C, M] */
    bool turns_filters;  /* or, if they are not constant, as [C, window..., M] */
    bool narrow_weights; /* it takes those of kernel.h, and integer products, */
    bool wide_x;         /* unless x must have the type of the result */
    bool one_batch_axis; /* a single stride goes through all the matrices of a matmul's operand */
} ContractionFormat;

/* Calls task(argument, i) for each i below `count`, on any threads, and returns when all have. */
typedef void (*ParallelFor)(void *user, void (*task)(void *argument, size_t index), void *argument,
                            size_t count);

/* A host's allocator on a device, which gives a released block only to later work on the same stream. */
typedef struct DevicePool {
    void *(*allocate)(void *user, size_t size);
    void (*release)(void *user, void *block);
    void *user;
} DevicePool;

typedef struct ExecutionOptions {
    int threads;              /* 0 for one a processor */
    ParallelFor parallel_for; /* NULL for a pool of its own */
    void *user;
    bool profile;
    void *stream;           /* of a device: the host's, or NULL */
    bool device_outputs;    /* they stay in the device's memory, and a run does not wait for them */
    uint64_t seed;          /* of the random ops */
    double timeout;         /* of a run, in seconds; 0 for none */
    atomic_bool *cancelled; /* any thread may set it, and the run that it ends clears it; may be NULL */
    bool (*should_stop)(void *user); /* asked as often as `cancelled` is read; may be NULL */
    void *stop_user;
    DevicePool pool; /* zeroed if there is none */
    int cuda_device; /* the target's, counted from 1; 0 if it is none */
} ExecutionOptions;

/* Where a host has a tensor. The strides count elements. An executor gets them only for one on a device. */
typedef struct InputPlace {
    bool on_device;
    const int64_t *strides; /* NULL if it is dense */
} InputPlace;

typedef struct Executor {
    const struct ExecutorFunctions *functions;
    const Plan *plan;
    const Frame *frame;
} Executor;

/* All but `stop` and `release` may fail. */
typedef struct ExecutorFunctions {
    size_t size; /* of the target's own struct, which starts zeroed */
    void (*start)(Executor *executor, const Target *target, Arena *arena, const ExecutionOptions *options);
    void (*stop)(Executor *executor);                   /* also after a `start` that failed */
    void *(*allocate)(Executor *executor, size_t size); /* a block, aligned to BUFFER_ALIGNMENT */
    void (*release)(Executor *executor, void *block);
    /* Prepares steps for the frame's sizes. It reads no data, no offset, and no parameter of a KERNEL_SIZES:
     * those may change without another bind. */
    void (*bind)(Executor *executor, Section steps);
    /* Where kernels find an input: in place, or in a copy. */
    Address (*copy_in)(Executor *executor, int input, const Tensor *tensor, InputPlace place);
    /* Starts a step, after those that were started before. A step that measures a size ends at once. */
    void (*launch)(Executor *executor, int step);
    /* For control steps. Both follow the steps that were started before, and `read` waits for them. */
    void (*copy)(Executor *executor, Address to, Address from, size_t size);
    void (*read)(Executor *executor, void *to, Address from, size_t size);
    /* Waits for all steps, and fails if one has found bad data. */
    void (*finish)(Executor *executor);
    /* Ends a run: sets the `data` of each output, in place or in a copy. */
    void (*copy_out)(Executor *executor, Tensor *outputs);
    /* Frees its own working memory. Returns whether the steps stay bound. */
    bool (*trim)(Executor *executor);
    bool in_host_memory; /* its blocks are; if so, it needs neither of the next two */
    void (*write)(Executor *executor, Address to, const void *from, size_t size); /* the reverse of `read` */
    /* Copies the dense tensor at `from` to the host's strided one on the device. */
    void (*copy_output)(Executor *executor, int output, const Tensor *to, const int64_t *strides,
                        Address from);
} ExecutorFunctions;

struct Target {
    /* Planning. */
    Support (*support)(const Target *target, const Node *node);
    ContractionFormat (*format)(const Target *target, const Node *contraction);
    bool loads_packed; /* a formula may load i4 and u4, to cast them */
    bool runs_chains;  /* as kernel.h describes them */
    bool views_inputs; /* its formulas can read a strided input in place, if they keep its axes apart */
    /* Gathers are instructions of formulas, though not of epilogues, and a scatter is a KERNEL_SCATTER.
     * Otherwise a gather is a KERNEL_GATHER, and a gather_nd or a scatter is a KERNEL_DENSE. */
    bool strided_indices;
    int most_operations; /* after so many, or so many views, a fusion group takes no more */
    /* A kernel costs so much to start that a short formula is better repeated in each kernel that broadcasts
     * its result, as in rsqrt(variance + epsilon) over the channels of an image. */
    bool repeats_short_formulas;

    /* Compiling: gives each step its `code` or its `fallback`, and the constants their `address`. */
    void (*compile)(Target *target, Plan *plan);
    void (*free)(Target *target, Env *env);

    const ExecutorFunctions *executor;
};

#endif
