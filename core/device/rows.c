/* Reads only some rows of a render's film. */
#include "core/device/backend.h"

bool device_render_read_rows(device_render *render, film *out, kiln_error *error) {
    size_t width = render->frame.width;
    bool ok = film_allocate(out, error);
    film_pixel *next = out->pixels;
    out->label.course = render->course;
    for (const step_span *rows = out->rows.items; ok && rows < out->rows.items + out->rows.count; rows++) {
        size_t count = (rows->end - rows->begin) * width;
        ok = backend_of(render)->copy(render, next, render->film + rows->begin * width, count * sizeof *next, error);
        next += count;
    }
    return ok;
}
