/* The GPU's kernels, as C calls them. */
#pragma once

#include "core/device/cuda/launch.h"
#include "core/kernel/bvh.h"
#include "core/kernel/noise.h"
#include "core/kernel/pass_job.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Some samples of a run of pixels, which takes one launch or several. */
typedef struct {
    scene_view scene;
    const bvh_node *nodes;
    frame_view frame;
    film_pixel *film;
    const uint32_t *pixels; /* Unless NULL, the run is of this list. */
    uint32_t first_pixel, first_sample, sample_count;
    /* The pixels are gone over several times, for this many samples each, so that the rows of the table of numbers
     * that are in use stay in the cache. The last sweep may have fewer. */
    uint32_t sweep_samples, sweep_paths;
    uint32_t path_count; /* At most BATCH_MOST_PATHS. */
    launch_terms terms;
    void *paused; /* Where warps wait between launches. */
} path_batch;

#define BATCH_MOST_PATHS (1u << 31)

/* How the variants of the kernel for a scene's features fill the device. */
typedef struct {
    uint32_t block_counts[2]; /* For the picture, and for a lesson. */
    size_t paused_bytes;
} trace_grid;

cudaError_t kernels_measure_grid(uint32_t features, trace_grid *out);

cudaError_t kernels_trace(const path_batch *batch, const trace_grid *grid, cudaStream_t stream);

cudaError_t kernels_trace_passes(const pass_job *job, const bvh_node *nodes, const launch_terms *terms,
                                 cudaStream_t stream);

cudaError_t kernels_learn(const steering_view *steering, float film_unit, cudaStream_t stream);

/* Measures each pixel, builds the pyramid, and sets which pixels rest. */
cudaError_t kernels_decide(const noise_map *map, cudaStream_t stream);
/* Lists the pixels of a run that do not rest, in their order, and writes how many to `listed` on the device. */
cudaError_t kernels_list_unfinished(const noise_pixel *pixels, uint32_t first, uint32_t count, uint32_t *list,
                                    uint32_t *listed, cudaStream_t stream);

cudaError_t kernels_resolve(const film_level *level, uint32_t columns, uint32_t cells, float *out, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
