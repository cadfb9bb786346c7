/* What dimc needs of an accelerator's own software: compiling source, memory, copies and launches.
 *
 * There are two drivers, for OpenCL and for CUDA. Each finds its libraries with `dlopen` when a device is
 * opened, so one build runs with either or neither. Nothing here knows what a kernel computes:
 *
 *     Device *device = device_open(env, "cuda:1");
 *     Module *module = module_new(env, device, source);       see modules.h
 *     Queue *queue = driver->queue_new(env, device, NULL);
 *     Function *function = driver->function_new(env, module, "add_one");
 *     driver->launch(queue, function, &launch);
 *     driver->finish(queue);
 *
 * A Device and its Modules do not change, so threads share them. A Queue and a Function belong to one thread
 * at a time. A function that can go wrong fails on the Env that it, or its Queue, was given: with
 * STATUS_UNSUPPORTED where the machine lacks something, and STATUS_NO_MEMORY where the device is full. */
#ifndef DIMC_RUNTIME_DEVICE_DRIVERS_DRIVER_H
#define DIMC_RUNTIME_DEVICE_DRIVERS_DRIVER_H

#include "base/arena.h"
#include "base/dtype.h"
#include "runtime/kernel/address.h"

typedef struct Driver Driver;
typedef struct Module Module;     /* compiled source, loaded on a device */
typedef struct Function Function; /* one entry point of a module */
typedef struct Queue Queue;       /* work that the device does in order: a CUDA stream, an OpenCL queue */

typedef enum Dialect { DIALECT_OPENCL, DIALECT_CUDA } Dialect;

enum { DEVICE_TEXT_SIZE = 256 };

/* Each driver puts this at the start of a larger struct of its own. */
typedef struct Device {
    const Driver *driver;
    int index;                       /* among the devices of its driver */
    char name[DEVICE_TEXT_SIZE];     /* "NVIDIA H100 80GB HBM3" */
    char compiler[DEVICE_TEXT_SIZE]; /* with the source, the cache's key: equal texts can share binaries */
    int processors;                  /* multiprocessors, or compute units */
    int most_group_threads;          /* of a work-group, which CUDA calls a block */
    size_t most_argument_bytes;      /* of one launch */
    uint64_t memory_bytes;
    bool has_f64;
    bool has_matrix_units; /* that kernels can use for f16 and bf16: see cuda.cl */
    bool is_cpu;           /* as PoCL is: it runs the threads of a group in a loop */
} Device;

/* A one-dimensional grid. The function's parameters are the addresses, and then the numbers as 64-bit
 * integers. In CUDA an address is one pointer. In OpenCL it is a `__global char *` and a `ulong` offset. */
typedef struct Launch {
    int64_t groups;
    int group_threads;
    bool cooperative; /* all groups must run at once, since they wait for each other: see `resident_groups` */
    const Address *addresses;
    const int64_t *numbers;
    int address_count, number_count;
} Launch;

enum { MAX_LAUNCH_ARGUMENTS = 512 }; /* addresses and numbers together */

/* One of a batch of matrices. The strides count elements. */
typedef struct DeviceMatrix {
    Address address;
    int64_t row_stride, column_stride, batch_stride;
} DeviceMatrix;

/* result[rows, columns] = a[rows, depth] b[depth, columns], for each of `batch` matrices. No size is 0.
 * f16 and bf16 are summed in f32. f32 is never rounded to a narrower type, such as TF32, on the way. */
typedef struct MatrixProduct {
    DType dtype;
    int64_t batch, rows, depth, columns;
    DeviceMatrix result, a, b;
} MatrixProduct;

typedef struct Binary {
    const void *bytes;
    size_t size;
} Binary;

struct Driver {
    const char *kind; /* as `--device` spells it */
    Dialect dialect;
    bool compiles_on_threads; /* several calls of `compile` may run at once, and gain by it */

    /* How many devices there are. Where that is 0, `problem` says why: "libcuda.so.1 is not installed". */
    int (*count)(char problem[DEVICE_TEXT_SIZE]);
    Device *(*open)(Env *env, int index); /* the index is below `count` */
    void (*close)(Env *env, Device *device);

    /* A failure holds the start of the compiler's log. */
    Binary (*compile)(Arena *arena, Device *device, const char *source);
    Module *(*module_load)(Env *env, Device *device, Binary binary); /* NULL if the device refuses it */
    void (*module_free)(Env *env, Module *module);
    Function *(*function_new)(Env *env, const Module *module, const char *name);
    void (*function_free)(Env *env, Function *function);
    /* How many groups of that size the whole device holds at once; 0 if it cannot promise any to. */
    int (*resident_groups)(const Function *function, int group_threads);

    void *(*allocate)(Env *env, const Device *device, size_t size); /* size > 0; aligned to 128 bytes */
    void (*release)(const Device *device, void *block);             /* no unfinished work may use it */

    /* With a `stream`, the work goes to the host's own CUstream; CU_STREAM_LEGACY, which is 1, names the
     * default one. OpenCL refuses a stream, since a host's command queue belongs to another context than our
     * memory. */
    Queue *(*queue_new)(Env *env, const Device *device, void *stream);
    void (*queue_free)(Queue *queue); /* waits for its work */
    /* Both follow the queue's earlier work, and return when the host's memory is free again, or filled. */
    void (*upload)(Queue *queue, Address to, const void *from, size_t size);
    void (*download)(Queue *queue, void *to, Address from, size_t size);
    /* The next three only add to the queue. A copy's two ends do not overlap. A size or a grid may be empty.
     */
    void (*copy)(Queue *queue, Address to, Address from, size_t size);
    /* Returns false, and does nothing, if the launch is cooperative and its groups cannot all run at once. */
    bool (*launch)(Queue *queue, Function *function, const Launch *launch);
    /* With the vendor's library. Returns false, and does nothing, if that is not installed, or lacks the
     * element type, the sizes or the strides. NULL in a driver that has no such library. */
    bool (*multiply)(Queue *queue, const MatrixProduct *product);
    void (*finish)(Queue *queue);
};

const Driver *driver_at(int index); /* "opencl", "cuda", and then NULL */

/* The device that `name` stands for: "opencl", "cuda", or either with ":N". Fails with STATUS_USAGE on any
 * other name, and with STATUS_UNSUPPORTED and the reason if the machine has no such device. */
Device *device_open(Env *env, const char *name);

#endif
