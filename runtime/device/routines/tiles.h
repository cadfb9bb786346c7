/* The two ways to multiply matrices, for a matmul or a conv. The vendor's library has the faster arithmetic.
 * The tiled kernel of product.cl reads windows in place and runs the epilogue, and so moves less memory. */
#ifndef DIMC_RUNTIME_DEVICE_ROUTINES_TILES_H
#define DIMC_RUNTIME_DEVICE_ROUTINES_TILES_H

#include "runtime/device/routines/formula.h"
#include "runtime/device/routines/geometry.h"

/* The first entry has 32-bit indices and the epilogue. The second takes all sizes. */
enum { ENTRY_TILES = EPILOGUE_ENTRIES, ENTRY_PLAIN_TILES, TILE_ENTRIES };
DeviceCode compile_tiles(DeviceCompiler *compiler, const Kernel *kernel, void (*run)(DeviceJob *job));

bool library_multiplies(const Device *device, DType dtype); /* if it is installed */
bool library_is_faster(const DeviceJob *job, const MatrixProduct *product, bool must_unfold);

/* In both, the depth may be 0. The first has no epilogue, and falls back on the tiles if the library refuses.
 */
void multiply_plainly(DeviceJob *job, const MatrixProduct *product);
/* Of `a`, the windows replace the strides within a matrix. Returns whether the epilogue has run. */
bool multiply_in_tiles(DeviceJob *job, const MatrixProduct *product, const WindowGeometry *windows);

#endif
