/* Defines FORMULA_KERNEL, for the precision and the tile that the source file has chosen.
 *
 * Blocks claim runs of passes until the launch's deadline, and a warp does a pass. So the warps of a block mostly read
 * the same tape and the same part of its table. */
#pragma once

#include "core/device/cuda/formulas/kernels.h"
#include "core/device/cuda/launch.cuh"

#define EXPR_LANES 32
#include "core/expr/tiles.h"

enum {
    BLOCK_WARPS = FORMULA_BLOCK_THREADS / WARP_LANES,
    LEAST_BLOCKS_PER_SM = 5, /* As many as have room for their near slots. */
};
#define NO_CLAIM UINT32_MAX

KERNEL_FN void run_pass(const formula_launch &launch, uint32_t pass) {
    __shared__ expr_row near_slots[BLOCK_WARPS][EXPR_NEAR_SLOTS * EXPR_ROWS * WARP_LANES];
    const formula_work &work = launch.work;
    uint32_t warp = threadIdx.x / WARP_LANES, lane = threadIdx.x % WARP_LANES;
    uint32_t tile = pass % work.passes * WARP_LANES + lane;
    size_t far_start = (size_t)(blockIdx.x * BLOCK_WARPS + warp) * work.slots * EXPR_ROWS * WARP_LANES;
    expr_row *near = near_slots[warp] + lane, *far = (expr_row *)launch.far_slots + far_start + lane;
    asm("" : "+l"(near), "+l"(far)); /* Or the compiler works them out again for each word. */
    double error = 0;
    if (tile < work.tile_count) {
        error = tile_run(&work, pass / work.passes, tile, near, far);
    }
    if (work.stage == STAGE_SCORE) {
        for (int distance = WARP_LANES / 2; distance; distance /= 2) {
            error += __shfl_down_sync(ALL_LANES, error, distance);
        }
        if (lane == 0) {
            work.errors[pass] = error;
        }
    }
}

static __global__ void __launch_bounds__(FORMULA_BLOCK_THREADS, LEAST_BLOCKS_PER_SM)
    run_formulas(const __grid_constant__ formula_launch launch) {
    __shared__ uint32_t claimed;
    uint32_t began_ns = launch_began_ns(&launch.terms);
    uint32_t pass_count = launch.work.formula_count * launch.work.passes;
    uint32_t passes_done = 0;
    uint32_t first = 0;
    for (bool goes_on = true;; goes_on = launch_goes_on(&launch.terms, began_ns)) {
        if (threadIdx.x == 0) {
            claimed = goes_on ? atomicAdd(launch.terms.next_item, launch.passes_per_claim) : NO_CLAIM;
        }
        __syncthreads();
        first = claimed;
        __syncthreads();
        if (first >= pass_count) {
            break;
        }
        uint32_t end = min(first + launch.passes_per_claim, pass_count);
        for (uint32_t pass = first + threadIdx.x / WARP_LANES; pass < end; pass += BLOCK_WARPS) {
            run_pass(launch, pass);
            passes_done++;
        }
    }
    launch_end(&launch.terms, passes_done, first == NO_CLAIM);
}

extern "C" const formula_kernel FORMULA_KERNEL = {
    (const void *)run_formulas, {EXPR_COLUMNS, EXPR_ROWS, WARP_LANES}, sizeof(expr_tile)};
