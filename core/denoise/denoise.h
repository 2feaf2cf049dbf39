/* Takes the noise out of a finished picture, guided by the albedo and normals of its scene. */
#pragma once

#include "core/device/scenes.h"

/* Whether this machine can denoise such a picture in a process that may take `memory_bytes`. It loads nothing. */
bool denoise_check(const render_settings *render, uint64_t memory_bytes, kiln_error *error);

/* Changes the pixels of a `picture` of this view of a scene that is on the CPU. */
bool denoise_frame(const device_scene *scene, const job_view *view, float *pixels, kiln_error *error);
/* The same for a flat scene's file. If that is missing or damaged, it is ERROR_NOT_FOUND. */
bool denoise_picture(const char *scene_path, const job_view *view, float *pixels, kiln_error *error);
