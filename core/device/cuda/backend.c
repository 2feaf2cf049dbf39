/* Rendering on the GPU. */
#include "core/device/backend.h"

#include "core/device/cuda/scenes.h"
#include "core/device/cuda/status.h"

typedef struct {
    device_render base;
    cuda_channel *channel;
    float *picture;
    trace_grid grid;
    void *paused;
} cuda_render;

static channel_pool *channels_of(const device_render *render) {
    return &((cuda_device *)render->scene->owner)->channels;
}

static bool cuda_open_render(device_render *render, kiln_error *error) {
    cuda_render *self = (cuda_render *)render;
    self->channel = channel_take(channels_of(render), error);
    if (!self->channel) {
        return false;
    }
    cudaStream_t stream = self->channel->stream;
    size_t film_bytes = render->pixel_count * sizeof *render->film;
    size_t picture_bytes = render->pixel_count * render->channels * sizeof *self->picture;
    cudaError_t status = kernels_measure_grid(render->frame.features, &self->grid);
    status = status ? status : cudaMallocAsync(&self->paused, self->grid.paused_bytes, stream);
    status = status ? status : cudaMallocAsync((void **)&render->film, film_bytes, stream);
    status = status ? status : cudaMallocAsync((void **)&self->picture, picture_bytes, stream);
    status = status ? status : cudaMemsetAsync(render->film, 0, film_bytes, stream);
    return cuda_check(status, "make the film", error);
}

static void cuda_close_render(device_render *render) {
    cuda_render *self = (cuda_render *)render;
    if (self->channel) {
        cuda_release(self->picture, self->channel->stream);
        cuda_release(render->film, self->channel->stream);
        cuda_release(self->paused, self->channel->stream);
    }
    channel_give_back(channels_of(render), self->channel);
}

static bool cuda_trace(device_render *render, const tile_work *work, launch_observer observe, void *context,
                       kiln_error *error) {
    cuda_render *self = (cuda_render *)render;
    const cuda_scene *scene = (const cuda_scene *)render->scene;
    path_batch batch = {.scene = scene->base.view,
                        .nodes = (const bvh_node *)scene->nodes.data,
                        .frame = render->frame,
                        .film = render->film,
                        .first_pixel = work->tile.first_row * render->frame.width,
                        .first_sample = work->first_sample,
                        .sample_count = work->sample_count,
                        .paused = self->paused};
    uint32_t most_pixels = BATCH_MOST_PATHS / work->sample_count;
    uint32_t pixels_left = work->tile.row_count * render->frame.width;
    bool ok = true;
    for (bool wanted = true; ok && wanted && pixels_left;) {
        uint32_t pixels = pixels_left < most_pixels ? pixels_left : most_pixels;
        batch.path_count = pixels * work->sample_count;
        ok = channel_trace(self->channel, &batch, &self->grid, observe, context, &wanted, error);
        batch.first_pixel += pixels;
        pixels_left -= pixels;
    }
    return ok;
}

static bool cuda_copy(device_render *render, void *to, const void *from, size_t bytes, kiln_error *error) {
    cudaStream_t stream = ((cuda_render *)render)->channel->stream;
    cudaError_t status = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    return cuda_check(status ? status : cudaStreamSynchronize(stream), "copy the film", error);
}

static bool cuda_resolve(device_render *render, const film_level *level, picture *out, kiln_error *error) {
    cuda_render *self = (cuda_render *)render;
    uint32_t cells = out->width * out->height;
    if (!cuda_check(kernels_resolve(level, out->width, cells, self->picture, self->channel->stream), "resolve the film",
                    error)) {
        return false;
    }
    out->pixels = channel_download(self->channel, self->picture, (size_t)cells * out->channels * sizeof(float), error);
    return out->pixels != NULL;
}

const render_backend CUDA_RENDERING = {
    .render_size = sizeof(cuda_render),
    .open_render = cuda_open_render,
    .close_render = cuda_close_render,
    .trace = cuda_trace,
    .copy = cuda_copy,
    .resolve = cuda_resolve,
};
