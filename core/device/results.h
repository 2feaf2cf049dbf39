/* Takes a frame's results from a device. The rules of device.h hold. */
#pragma once

#include "core/device/device.h"
#include "core/film/results.h"

/* Fills in the camera, the roster and this set of passes, and leaves `out` with no others. PASS_COLOR is the film as it
 * is. The rest are traced now, whatever the film holds, in launches that report no paths. `observe` may be NULL; if it
 * stops the work, the pictures are of no use. With no passes, another thread may be tracing meanwhile. */
bool device_render_results(device_render *render, uint32_t passes, frame_results *out, launch_observer observe,
                           void *context, kiln_error *error);

/* Gives the colour at its full size, of which it fills in these rows. It stays in place and keeps its other rows, until
 * the render is resolved in another way or freed. */
bool device_render_resolve_rows(device_render *render, film_tile rows, picture *out, kiln_error *error);
