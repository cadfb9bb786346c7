/* Small functions written as `.ir`, run on arrays of doubles at chosen sizes of the symbols N and M. */
#ifndef DIMC_TESTS_SAMPLES_H
#define DIMC_TESTS_SAMPLES_H

#include "api/dimc.h"

#include <check.h>

enum { SAMPLE_RANK = 6, SAMPLE_ELEMENTS = 1024, SAMPLE_PORTS = 8 };

typedef struct Sample {
    int rank, count;
    int64_t shape[SAMPLE_RANK];
    double at[SAMPLE_ELEMENTS];
} Sample;

typedef struct Samples {
    int count;
    Sample items[SAMPLE_PORTS];
} Samples;

/* After `give_each_test_a_context`, each test finds a new one here. */
extern dimc_context *sample_context;
void give_each_test_a_context(TCase *tests);

/* Fails the test, with the message, if the context has an error. */
void expect_no_error(void);
/* Expects an error that holds `part`, and clears it. */
void expect_error(dimc_status status, const char *part);

/* `func @main(PARAMETERS) { BODY }`, where a body without a `return` returns %y. NULL after an error. */
dimc_graph *sample_function(const char *parameters, const char *body);
/* A program for the reference engine, made with these passes alone. */
dimc_program *sample_program(const dimc_graph *graph, const char *passes);

/* A number from 0.25 to 1.25. */
double sample_random(uint64_t *seed);
/* Such numbers for each input, at the sizes N = n and M = m. */
void sample_inputs(const dimc_graph *graph, int64_t n, int64_t m, uint64_t *seed, Samples *inputs);
/* Returns false if the program does not accept the shapes. `graph` gives the element types. */
bool sample_run(const dimc_graph *graph, const dimc_program *program, const Samples *inputs,
                Samples *outputs);

#endif
