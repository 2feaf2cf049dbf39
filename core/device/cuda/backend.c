/* Rendering on the GPU. */
#include "core/device/backend.h"

#include "core/device/cuda/scenes.h"
#include "core/device/cuda/status.h"

enum {
    MOST_SWEEP_SAMPLES = 64
};

typedef struct {
    device_render base;
    cuda_channel *channel;
    trace_grid grid;
    void *paused;
} cuda_render;

static channel_pool *channels_of(const device_render *render) {
    return &((cuda_device *)render->scene->owner)->channels;
}

static bool cuda_open_render(device_render *render, kiln_error *error) {
    cuda_render *self = (cuda_render *)render;
    render->frame.numbers = ((cuda_device *)render->scene->owner)->numbers;
    self->channel = channel_take(channels_of(render), error);
    if (!self->channel) {
        return false;
    }
    cudaError_t status = kernels_measure_grid(render->frame.features, &self->grid);
    status = status ? status : cudaMallocAsync(&self->paused, self->grid.paused_bytes, self->channel->stream);
    return cuda_check(status, "make room for paths", error);
}

static cudaStream_t stream_of(const device_render *render) {
    return ((const cuda_render *)render)->channel->stream;
}

static void release_memory(device_render *render, void *memory) {
    if (memory) {
        cuda_release(memory, stream_of(render));
    }
}

static void *allocate_memory(device_render *render, size_t bytes, kiln_error *error) {
    void *memory = NULL;
    cudaError_t status = cudaMallocAsync(&memory, bytes, stream_of(render));
    if (!cuda_check(status ? status : cudaMemsetAsync(memory, 0, bytes, stream_of(render)), "make the film", error)) {
        release_memory(render, status ? NULL : memory);
        return NULL;
    }
    return memory;
}

static void cuda_close_render(device_render *render) {
    cuda_render *self = (cuda_render *)render;
    release_memory(render, self->paused);
    channel_give_back(channels_of(render), self->channel);
}

static bool cuda_trace(device_render *render, const pixel_work *work, launch_observer observe, void *context,
                       kiln_error *error) {
    cuda_render *self = (cuda_render *)render;
    const cuda_scene *scene = (const cuda_scene *)render->scene;
    path_batch batch = {.scene = scene->base.view,
                        .nodes = (const bvh_node *)scene->nodes.data,
                        .frame = *work->frame,
                        .film = render->film,
                        .pixels = work->list,
                        .first_pixel = work->first,
                        .first_sample = work->first_sample,
                        .sample_count = work->sample_count,
                        .paused = self->paused};
    uint32_t sweeps = 1 + (work->sample_count - 1) / MOST_SWEEP_SAMPLES;
    batch.sweep_samples = 1 + (work->sample_count - 1) / sweeps;
    uint32_t most_pixels = BATCH_MOST_PATHS / work->sample_count;
    uint32_t pixels_left = work->count;
    bool ok = true;
    for (bool wanted = true; ok && wanted && pixels_left;) {
        uint32_t pixels = pixels_left < most_pixels ? pixels_left : most_pixels;
        batch.sweep_paths = pixels * batch.sweep_samples;
        batch.path_count = pixels * work->sample_count;
        ok = channel_trace(self->channel, &batch, &self->grid, observe, context, &wanted, error);
        batch.first_pixel += pixels;
        pixels_left -= pixels;
    }
    return ok;
}

static void unpin(void *memory) {
    (void)cudaHostUnregister(memory);
}

static void cuda_pin(frame_results *results) {
    if (cudaHostRegister(results->memory, results->capacity, cudaHostRegisterDefault) == cudaSuccess) {
        results->unpin = unpin;
    } else {
        (void)cudaGetLastError(); /* As in cuda_check. */
    }
}

static bool cuda_copy(device_render *render, void *to, const void *from, size_t bytes, kiln_error *error) {
    return cuda_check(cuda_copy_now(to, from, bytes, stream_of(render)), "copy the film", error);
}

typedef struct {
    const pass_job *job;
    const bvh_node *nodes;
} pass_work;

static cudaError_t launch_passes(void *context, const launch_terms *terms, cudaStream_t stream) {
    const pass_work *work = context;
    return kernels_trace_passes(work->job, work->nodes, terms, stream);
}

static bool cuda_trace_passes(device_render *render, const pass_job *job, launch_observer observe, void *context,
                              kiln_error *error) {
    pass_work work = {job, (const bvh_node *)((const cuda_scene *)render->scene)->nodes.data};
    bool wanted = true;
    return cuda_check(channel_work(((cuda_render *)render)->channel, launch_passes, &work, observe, context, &wanted),
                      "trace the passes", error);
}

static bool cuda_learn(device_render *render, const steering_view *steering, kiln_error *error) {
    return cuda_check(kernels_learn(steering, device_scene_film_unit(render->scene), stream_of(render)),
                      "learn the light", error);
}

static bool cuda_decide(device_render *render, kiln_error *error) {
    return cuda_check(kernels_decide(&render->noise, stream_of(render)), "measure the noise", error);
}

static bool cuda_list_unfinished(device_render *render, pixel_work *work, kiln_error *error) {
    uint32_t *listed = &((cuda_render *)render)->channel->counters->listed;
    return cuda_check(kernels_list_unfinished(render->noise.pixels, work->first, work->count, render->unfinished,
                                              listed, stream_of(render)),
                      "list the unfinished pixels", error) &&
           cuda_copy(render, &work->count, listed, sizeof work->count, error);
}

static bool cuda_resolve(device_render *render, const film_level *level, uint32_t columns, uint32_t cells, float *out,
                         kiln_error *error) {
    return cuda_check(kernels_resolve(level, columns, cells, out, stream_of(render)), "resolve the film", error);
}

static const void *cuda_view_picture(device_render *render, size_t bytes, byte_range part, kiln_error *error) {
    return channel_download(((cuda_render *)render)->channel, render->picture, bytes, part, error);
}

const render_backend CUDA_RENDERING = {
    .render_size = sizeof(cuda_render),
    .pin = cuda_pin,
    .open_render = cuda_open_render,
    .close_render = cuda_close_render,
    .allocate = allocate_memory,
    .release = release_memory,
    .copy = cuda_copy,
    .trace = cuda_trace,
    .trace_passes = cuda_trace_passes,
    .learn = cuda_learn,
    .decide = cuda_decide,
    .list_unfinished = cuda_list_unfinished,
    .resolve = cuda_resolve,
    .view_picture = cuda_view_picture,
};
