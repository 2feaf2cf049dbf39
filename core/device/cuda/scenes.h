/* The first visible GPU as a device, and a scene on it. Memory is allocated and freed in stream order, because cudaFree
 * would wait for every other job's launches. */
#pragma once

#include "core/device/cuda/channel.h"
#include "core/device/number_table.h"
#include "core/device/scene_backend.h"

typedef struct {
    device base;
    channel_pool channels;
    number_row *numbers; /* A copy of number_table. */
} cuda_device;

typedef struct {
    device_scene base;
    byte_span nodes; /* The same as among its arrays. */
} cuda_scene;

extern const render_backend CUDA_RENDERING;
extern const canvas_backend CUDA_FORMULAS;

static inline void cuda_release(const void *memory, cudaStream_t stream) {
    if (memory) {
        (void)cudaFreeAsync((void *)memory, stream);
    }
}
