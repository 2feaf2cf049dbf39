/* Denoises a batch's frames in its worker, to the same bits as a converter gives a single frame. The guides come from a
 * copy of the scene on the CPU. Any thread may call it; a worker denoises one frame at a time. */
#pragma once

#include "daemon/children/shelver.h"

/* Start from {0} with the first set. */
typedef struct {
    const seat_job *job;
    job_document *batch;
    device *cpu;
    device_scene *scene;
} batch_denoiser;

/* A frame_finisher, whose context is the denoiser. */
bool batch_denoiser_run(void *context, shelved_frame *frame, kiln_error *error);
void batch_denoiser_free(batch_denoiser *self);
