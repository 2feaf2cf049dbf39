/* The albedo and normals that guide a denoiser. */
#pragma once

#include "core/device/scenes.h"
#include "core/kernel/vector.h"

typedef struct {
    rgb albedo;  /* From 0 to 1. */
    vec3 normal; /* In the world, towards the viewer; 0 for the sky. */
} pixel_guide;

/* One for each pixel, which the caller frees: the mean of its first few samples. The scene is on the CPU,
 * and it takes parallel_core_count threads. */
pixel_guide *guides_trace(const device_scene *scene, const job_view *view, kiln_error *error);
