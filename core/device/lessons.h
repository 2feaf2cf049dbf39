/* The lessons from which a render learns to steer its paths. They depend on the scene, the view and the seed alone, so
 * every worker and every attempt learns the same, and nothing of them is stored. */
#pragma once

#include "core/device/backend.h"

/* The most device memory that they take. */
uint64_t lessons_measure(const render_settings *render);

/* Sets the render's `has_learned`, unless the observer stops it. Its reports count no paths. */
bool lessons_take(device_render *render, launch_observer observe, void *context, kiln_error *error);
