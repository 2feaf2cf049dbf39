/* The data passes. Their rays are few and start side by side, so each thread simply walks its own pixel's, and
 * a warp looks at the clock only between one run of 32 pixels and the next. */
#include "core/device/cuda/kernels.h"
#include "core/device/cuda/launch.cuh"
#include "core/kernel/passes.h"
#include "core/kernel/traverse.h"

enum {
    BLOCK_THREADS = 128,
    BLOCKS_PER_SM = 4,
};

struct pass_tracer {
    const scene_view *scene;
    const bvh_node *nodes;
};

KERNEL_FN ray_hit pass_tracer_closest(const pass_tracer *tracer, ray r, float time) {
    return traversal_trace(tracer->scene, tracer->nodes, {r, INFINITY, time, NO_MARK}).hit;
}

template <uint32_t FEATURES>
static __global__ void __launch_bounds__(BLOCK_THREADS, BLOCKS_PER_SM)
    trace_passes(const __grid_constant__ pass_job job, const bvh_node *nodes,
                 const __grid_constant__ launch_terms terms) {
    uint32_t began_ns = launch_began_ns(&terms);
    uint32_t lane = threadIdx.x % WARP_LANES;
    pass_tracer tracer = {&job.scene, nodes};
    bool has_work;
    do {
        uint32_t first = __shfl_sync(ALL_LANES, lane ? 0 : atomicAdd(terms.next_item, WARP_LANES), 0);
        if (first + lane < job.pixel_count) {
            passes_trace_pixel(&tracer, &job, FEATURES, first + lane);
        }
        has_work = first + WARP_LANES < job.pixel_count;
    } while (has_work && launch_goes_on(&terms, began_ns));
    launch_end(&terms, 0, has_work);
}

cudaError_t kernels_trace_passes(const pass_job *job, const bvh_node *nodes, const launch_terms *terms,
                                 cudaStream_t stream) {
    int processors = 0;
    cudaError_t status = cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
    uint32_t blocks = min((uint32_t)processors * BLOCKS_PER_SM, (job->pixel_count - 1) / BLOCK_THREADS + 1);
    void *arguments[] = {(void *)job, &nodes, (void *)terms};
    auto kernel = job->frame.features & FEATURE_FORMULAS ? trace_passes<FEATURE_ALL>
                                                         : trace_passes<FEATURE_ALL & ~FEATURE_FORMULAS>;
    return status ? status : cudaLaunchKernel(kernel, blocks, BLOCK_THREADS, arguments, 0, stream);
}
