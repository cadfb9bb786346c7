/* Choices that only the rest of the model can settle. PyTorch exports `x.squeeze(1)` as
 *
 *     If(shape(x)[1] == 1, Squeeze(x, 1), x)
 *
 * whose branches differ in rank. A rank is static here, so one branch is taken under an assumption, and it
 * should be the one with which the later ops work. Likewise a loop of a constant count is unrolled if the
 * model cannot be typed otherwise.
 *
 * Each choice has a usual way, and nearly every model is imported once. If that import meets trouble, the
 * model is imported again with one choice made the other way, the latest first, for as long as that leads to
 * less trouble or to later trouble. If the model then works with both branches of an If, it carries on in
 * each (frontend/onnx/continuation.h), and needs no assumption. */
#ifndef DIMC_FRONTEND_ONNX_CHOICES_H
#define DIMC_FRONTEND_ONNX_CHOICES_H

#include "frontend/onnx/node.h"

typedef struct Choices Choices;

/* Whether to take the `else` branch of an If. `difference` says how the two differ. If the model works with
 * either, and its outputs then differ in rank, it is refused unless `then_is_meant`. */
bool onnx_chooses_else(const OnnxNode *node, const char *difference, bool then_is_meant);
bool onnx_chooses_to_unroll(const OnnxNode *node);
/* The node to import in place of the remaining `nodes` of a scope, if the first is an If that carries on in
 * each branch. Otherwise NULL. */
const NodeProto *onnx_chosen_continuation(const struct Scope *scope, Arena *arena,
                                          const NodeProto *const *nodes, size_t count);

/* Something that the import survives could not be built, at `importer->progress`. */
void onnx_note_trouble(Importer *importer);
/* The same for something that dimc lacks, which the graph lists too. */
void onnx_note_unsupported(Importer *importer, const char *what);
/* The ranks that a model declares for its outputs are a hint for the choices, and nothing more. */
void onnx_note_output_ranks(Importer *importer, const GraphProto *proto);

/* Gives the best graph that `import` makes, or fails as its best attempt did. Each attempt gets a fresh copy
 * of `blank`, and gives its graph as from `graph_begin`. */
typedef Graph *(*ImportModel)(Importer *importer, const ModelProto *model);
Graph *onnx_settle_choices(const Importer *blank, const ModelProto *model, ImportModel import);

#endif
