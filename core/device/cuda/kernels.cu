/* A launch fills the device with warps that take paths until a deadline on the device's clock. A warp then stores its
 * paths as they are, even in the middle of a ray, and goes on from there in the next launch. So no scene can make a
 * launch long, and no launch ends with a few long paths on an empty device. */
#include "core/device/cuda/pause.cuh"

enum {
    BLOCK_THREADS = 128,
    BLOCK_WARPS = BLOCK_THREADS / WARP_LANES,
};

/* Left to itself, the compiler works an address in shared memory out again for each use. */
template <typename part> KERNEL_FN part *kept_in_register(part *shared) {
    return (part *)__cvta_shared_to_generic(
        __shfl_sync(ALL_LANES, (uint32_t)__cvta_generic_to_shared(shared), lane_number()));
}

template <typename part> KERNEL_FN part *shared_part(uint32_t warp) {
    __shared__ part parts[BLOCK_WARPS];
    return (part *)__cvta_shared_to_generic(uniform(__cvta_generic_to_shared(&parts[warp])));
}

template <uint32_t FEATURES>
static __global__ void __launch_bounds__(BLOCK_THREADS, shape_for(FEATURES).blocks)
    trace_paths(const __grid_constant__ path_batch batch) {
    uint32_t began_ns = launch_began_ns(&batch.terms);
    uint32_t warp = uniform(threadIdx.x / WARP_LANES);
    auto *paused = (paused_warp<FEATURES> *)batch.paused + blockIdx.x * BLOCK_WARPS + warp;
    path_pool<FEATURES> pool = {shared_part<pool_rays<FEATURES>>(warp), &paused->states};
    if constexpr (STATES_ARE_SHARED<FEATURES>) {
        pool.states = shared_part<pool_states<FEATURES>>(warp);
    }
    path_claim claim = {};
    lane_state lane = {};
    traversal_memory memory;
    const bvh_stack stack = {&memory, kept_in_register(&pool.rays->stacks[0][lane_number()]), QUICK_LEVELS<FEATURES>,
                             WARP_LANES};
    warp_take_up(batch.terms.resumes ? paused : nullptr, &pool, &claim, &lane, &memory);

    bvh_node top = traversal_top(batch.nodes);
    top = {{}, 0, uniform(top.contents), uniform(top.first_node), uniform(top.first_primitive), uniform(top.flat)};
    uint32_t paths_begun = 0;
    bool has_work;
    do {
        has_work = warp_work(&pool, &claim, &lane, &stack, &top, &batch, &paths_begun);
    } while (has_work && launch_goes_on(&batch.terms, began_ns));

    if (has_work) {
        warp_pause(paused, &pool, claim, &lane, &memory);
    }
    paused->has_work = has_work;
    launch_end(&batch.terms, paths_begun, has_work);
}

typedef void (*trace_kernel)(path_batch);

struct kernel_variant {
    trace_kernel kernel;
    size_t paused_bytes; /* For each warp. */
};

template <uint32_t FEATURES> static kernel_variant variant_with() {
    return {trace_paths<FEATURES>, sizeof(paused_warp<FEATURES>)};
}

/* The least variant that has these features. Those for plain materials are tight enough to feel the code for lessons,
 * so they leave lessons to one of their own. */
static kernel_variant variant_for(uint32_t scene_features, bool is_lesson) {
    const uint32_t features = scene_features & FEATURE_ALL;
    const uint32_t models = FEATURE_SPHERES | FEATURE_LIGHTS | FEATURE_MATERIALS | FEATURE_SEE_THROUGH;
    const uint32_t lit = FEATURE_LIGHTS | HINT_NO_LESSONS;
    if (features & FEATURE_FORMULAS) {
        return variant_with<FEATURE_ALL>();
    }
    if (features & FEATURE_MATERIALS && (features & ~models) == FEATURE_INSTANCES) {
        return variant_with<models | FEATURE_INSTANCES>();
    }
    if (features & (FEATURE_MATERIALS | FEATURE_MOTION)) {
        return features & ~models ? variant_with<FEATURE_ALL & ~FEATURE_FORMULAS>() : variant_with<models>();
    }
    if (features & FEATURE_INSTANCES) {
        return variant_with<FEATURE_SPHERES | FEATURE_INSTANCES | FEATURE_LIGHTS>();
    }
    if (!(features & FEATURE_LIGHTS)) {
        return scene_features & HINT_TRIANGLES ? variant_with<FEATURE_SPHERES>()
                                               : variant_with<FEATURE_SPHERES | HINT_NO_TRIANGLES>();
    }
    if (is_lesson) {
        return variant_with<FEATURE_SPHERES | FEATURE_LIGHTS>();
    }
    if (scene_features & HINT_LARGE) {
        return scene_features & HINT_MATTE ? variant_with<FEATURE_SPHERES | lit | HINT_LARGE | HINT_MATTE>()
                                           : variant_with<FEATURE_SPHERES | lit | HINT_LARGE>();
    }
    if (features & FEATURE_SPHERES) {
        return variant_with<FEATURE_SPHERES | lit>();
    }
    return scene_features & HINT_MATTE ? variant_with<lit | HINT_MATTE>() : variant_with<lit>();
}

cudaError_t kernels_measure_grid(uint32_t features, trace_grid *out) {
    cudaError_t status = cudaSuccess;
    out->paused_bytes = 0;
    for (int is_lesson = 0; !status && is_lesson < 2; is_lesson++) {
        kernel_variant variant = variant_for(features, is_lesson);
        status = launch_count_blocks((const void *)variant.kernel, BLOCK_THREADS, &out->block_counts[is_lesson]);
        out->paused_bytes = max(out->paused_bytes, out->block_counts[is_lesson] * BLOCK_WARPS * variant.paused_bytes);
    }
    return status;
}

static uint32_t blocks_for(uint32_t threads) {
    return (threads + BLOCK_THREADS - 1) / BLOCK_THREADS;
}

cudaError_t kernels_trace(const path_batch *batch, const trace_grid *grid, cudaStream_t stream) {
    void *arguments[] = {(void *)batch};
    bool is_lesson = batch->frame.steering.tallies;
    return cudaLaunchKernel(variant_for(batch->frame.features, is_lesson).kernel,
                            min(grid->block_counts[is_lesson], blocks_for(batch->path_count)), BLOCK_THREADS, arguments,
                            0, stream);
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
