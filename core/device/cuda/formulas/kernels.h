/* The GPU's kernels for formulas, as C calls them. */
#pragma once

#include "core/device/cuda/launch.h"
#include "core/expr/work.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    FORMULA_BLOCK_THREADS = 128
};

/* A kernel's one argument. */
typedef struct {
    formula_work work;
    launch_terms terms;
    void *far_slots;           /* With room for all the work's slots, for each thread. */
    uint32_t passes_per_claim; /* That a block takes at once. */
} formula_launch;

typedef struct {
    const void *function;
    tile_shape shape;
    size_t tile_bytes;
} formula_kernel;

/* A large formula has a tile of one pixel. */
extern const formula_kernel SMALL_IN_SINGLE, SMALL_IN_DOUBLE, LARGE_IN_SINGLE, LARGE_IN_DOUBLE;

cudaError_t formulas_add_up(const formula_work *work, double *totals, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
