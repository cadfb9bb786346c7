/* Restores what dimc's own export keeps in `metadata_props`: constraints, updates and the names of outputs.
 * The rest of a model's metadata goes into the graph's provenance.
 *
 * A constraint is written in the symbols that the exported graph had. Here they may have other names or be
 * fixed, so each is found again as a size of the value that declares it. */
#ifndef DIMC_FRONTEND_ONNX_METADATA_H
#define DIMC_FRONTEND_ONNX_METADATA_H

#include "frontend/onnx/scope.h"

void onnx_read_metadata(Importer *importer, const ModelProto *model);
/* Restores the constraints whose symbols are given by the values that `scope` has so far. */
void onnx_restore_constraints(const Scope *scope, const GraphProto *proto);
const char *onnx_output_name(const Importer *importer, const char *output); /* before the export renamed it */
Value onnx_updated_input(const Importer *importer, const char *output);     /* NULL if it is no update */

#endif
