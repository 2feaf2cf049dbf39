/* What a device needs to trace the data passes of a run of pixels. */
#pragma once

#include "core/kernel/frame.h"

/* Each starts at the run's first pixel, and is NULL unless it is wanted. */
typedef struct {
    float *depth, *normal, *albedo, *position;
    int32_t *object_id, *instance_id, *material_id;
} pass_planes;

typedef struct {
    scene_view scene;
    frame_view frame;
    double origin[3];        /* The point of the document's space that is 0 in the flat scene. */
    uint32_t albedo_samples; /* 0 without that pass. */
    uint32_t first_pixel, pixel_count;
    pass_planes out;
} pass_job;
