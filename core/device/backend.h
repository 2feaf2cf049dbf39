/* What each kind of device supplies to render. Its own render struct begins with the one here, which device.c
 * allocates, zeroes, fills in and frees. `close_render` is also called after an `open_render` that failed. */
#pragma once

#include "core/device/device.h"
#include "core/device/framing.h"
#include "core/device/scene_backend.h"

struct render_backend {
    size_t render_size;
    bool (*open_render)(device_render *render, kiln_error *error);
    void (*close_render)(device_render *render);
    bool (*trace)(device_render *render, const tile_work *work, launch_observer observe, void *context,
                  kiln_error *error);
    bool (*copy)(device_render *render, void *to, const void *from, size_t bytes, kiln_error *error);
    /* Sets the pixels of `out`, whose size is that of the level. */
    bool (*resolve)(device_render *render, const film_level *level, picture *out, kiln_error *error);
};

struct device_render {
    device_scene *scene;
    frame_view frame;
    size_t pixel_count;
    uint32_t channels;
    film_pixel *film; /* On the device; set by the backend. */
};
