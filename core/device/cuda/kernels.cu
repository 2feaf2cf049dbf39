/* A launch fills the device with warps that take paths until a deadline on the device's clock. A warp then stores its
 * lanes as they are, even in the middle of a ray, and goes on from there in the next launch. So no scene can make a
 * launch long, and no launch ends with a few long paths on an empty device. */
#include "core/device/cuda/warp.cuh"

enum {
    BLOCK_THREADS = 128,
    BLOCKS_PER_SM = 6, /* Leaves 80 registers. What then spills is not used during a walk. */
    RICH_BLOCKS_PER_SM = 4,
};

struct paused_lane {
    path_claim claim;
    lane_state lane;
    bvh_group stack[BVH_STACK_SIZE];
};

KERNEL_FN void copy_stack(bvh_group *to, const bvh_group *from, uint32_t depth) {
#pragma unroll 1
    for (uint32_t i = 0; i < depth; i++) {
        to[i] = from[i];
    }
}

template <uint32_t FEATURES>
static __global__ void __launch_bounds__(BLOCK_THREADS,
                                         FEATURES &FEATURE_MATERIALS ? RICH_BLOCKS_PER_SM : BLOCKS_PER_SM)
    trace_paths(const __grid_constant__ path_batch batch) {
    uint32_t began_ns = launch_began_ns(&batch.terms);
    paused_lane *paused = (paused_lane *)batch.paused + blockIdx.x * BLOCK_THREADS + threadIdx.x;
    path_claim claim = {};
    lane_state lane = {};
    bvh_group stack[BVH_STACK_SIZE];
    if (batch.terms.resumes) {
        claim = paused->claim;
        lane = paused->lane;
        copy_stack(stack, paused->stack, lane.walk.depth);
    }

    uint32_t paths_begun = 0;
    bool has_work;
    do {
        has_work = warp_work(&lane, stack, &claim, &batch, FEATURES, &paths_begun);
    } while (has_work && launch_goes_on(&batch.terms, began_ns));

    if (!(FEATURES & FEATURE_MATERIALS)) {
        /* What is stored stays alive through the whole loop, so a variant stores only what it uses. */
        lane.p.extras = {};
        lane.walk.hit.time = 0;
    }
    paused->claim = claim;
    paused->lane = lane;
    copy_stack(paused->stack, stack, lane.walk.depth);
    launch_end(&batch.terms, paths_begun, has_work);
}

typedef void (*trace_kernel)(path_batch);

/* The least variant that has these features. */
static trace_kernel kernel_for(uint32_t features) {
    const uint32_t models = FEATURE_SPHERES | FEATURE_LIGHTS | FEATURE_MATERIALS | FEATURE_SEE_THROUGH;
    if (features & FEATURE_FORMULAS) {
        return trace_paths<FEATURE_ALL>;
    }
    if (features & FEATURE_MATERIALS && (features & ~models) == FEATURE_INSTANCES) {
        return trace_paths<models | FEATURE_INSTANCES>;
    }
    if (features & (FEATURE_MATERIALS | FEATURE_MOTION)) {
        return features & ~models ? trace_paths<FEATURE_ALL & ~FEATURE_FORMULAS> : trace_paths<models>;
    }
    if (features & FEATURE_INSTANCES) {
        return trace_paths<FEATURE_SPHERES | FEATURE_INSTANCES | FEATURE_LIGHTS>;
    }
    if (!(features & FEATURE_LIGHTS)) {
        return trace_paths<FEATURE_SPHERES>;
    }
    return features & FEATURE_SPHERES ? trace_paths<FEATURE_SPHERES | FEATURE_LIGHTS> : trace_paths<FEATURE_LIGHTS>;
}

cudaError_t kernels_measure_grid(uint32_t features, trace_grid *out) {
    int processors = 0;
    int blocks = 0;
    cudaError_t status = cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
    if (status == cudaSuccess) {
        status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel_for(features), BLOCK_THREADS, 0);
    }
    out->block_count = processors * blocks;
    out->paused_bytes = (size_t)out->block_count * BLOCK_THREADS * sizeof(paused_lane);
    return status;
}

static uint32_t blocks_for(uint32_t threads) {
    return (threads + BLOCK_THREADS - 1) / BLOCK_THREADS;
}

cudaError_t kernels_trace(const path_batch *batch, const trace_grid *grid, cudaStream_t stream) {
    void *arguments[] = {(void *)batch};
    return cudaLaunchKernel(kernel_for(batch->frame.features), min(grid->block_count, blocks_for(batch->path_count)),
                            BLOCK_THREADS, arguments, 0, stream);
}

/* With so few registers, a block fits beside those of another job's launch, and need not wait for its end. */
static __global__ void __maxnreg__(32)
    resolve_film(const __grid_constant__ film_level level, uint32_t columns, uint32_t cells, float *out) {
    uint32_t cell = blockIdx.x * BLOCK_THREADS + threadIdx.x;
    if (cell < cells) {
        film_level_resolve(&level, columns, cell, out);
    }
}

cudaError_t kernels_resolve(const film_level *level, uint32_t columns, uint32_t cells, float *out,
                            cudaStream_t stream) {
    void *arguments[] = {(void *)level, &columns, &cells, &out};
    return cudaLaunchKernel(resolve_film, blocks_for(cells), BLOCK_THREADS, arguments, 0, stream);
}
