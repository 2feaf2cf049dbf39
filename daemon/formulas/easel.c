#include "daemon/formulas/easel.h"

#include "daemon/store/folder.h"

enum {
    TILE_BYTES = 128 << 20
};

bool easel_compile(easel *self, job_document *document, kiln_error *error) {
    const canvas_spec *spec = &self->images.spec;
    for (uint32_t i = 0; i < spec->input_count; i++) {
        document->formulas.grey_inputs |= (uint64_t)(spec->inputs[i].channels == 1) << i;
    }
    error_list errors = {0};
    if (tape_set_compile(document, &self->formulas, &errors)) {
        return true;
    }
    *error = errors.items[0];
    return false;
}

/* A job that has left the daemon's memory since it was submitted has lost its tapes, as has one that met damage. */
static bool load_tapes(easel *self, const char *root, const begin_order *order, kiln_error *error) {
    if (order->tapes.hex[0]) {
        return tape_set_map(path_of_file(root, &order->tapes).text, &self->formulas, error);
    }
    job_document *document = recipe_load(root, &order->source, error);
    bool ok = document && easel_compile(self, document, error);
    document_free(document);
    return ok;
}

bool easel_set_up(easel *self, seat_job *job, kiln_error *error) {
    const workshop *shop = job->shop;
    const begin_order *order = &job->order;
    easel_free(self);
    return formula_images_map(path_in_scene(job->root, &order->scene, "").text, &order->view, &self->images, error) &&
           load_tapes(self, job->root, order, error) &&
           seat_check_room(job, device_measure_canvas(&self->images.spec), error) &&
           (self->canvas = device_canvas_begin(shop->target, &self->images.spec, error));
}

void easel_free(easel *self) {
    if (self->canvas) {
        device_canvas_free(self->canvas);
    }
    formula_images_unmap(&self->images);
    tape_set_free(&self->formulas);
    self->canvas = NULL;
}

typedef struct {
    const paint_order *order;
    uint64_t rows_left; /* After this tile. */
    bool stopped;
} tile_watch;

static bool observe_tile(void *context, const launch_report *launch) {
    tile_watch *watch = context;
    launch_report of_all = *launch;
    of_all.is_last = launch->is_last && !watch->rows_left;
    watch->stopped = watch->order->observe && !watch->order->observe(watch->order->context, &of_all);
    return !watch->stopped;
}

bool easel_paint(easel *self, const paint_order *order, sheet *into, const void **whole, kiln_error *error) {
    const canvas_spec *spec = &self->images.spec;
    size_t row_bytes = (size_t)spec->width * order->tape->channels * precision_bytes(spec->precision);
    uint64_t most_rows = TILE_BYTES / row_bytes;
    most_rows = order->tile_rows && order->tile_rows < most_rows ? order->tile_rows : most_rows;
    tile_watch watch = {.order = order};
    *whole = NULL;
    for (uint64_t first = order->rows.begin; first < order->rows.end; first += most_rows) {
        uint64_t count = order->rows.end - first < most_rows ? order->rows.end - first : most_rows;
        watch.rows_left = order->rows.end - first - count;
        const void *rows = device_canvas_paint(self->canvas, order->tape, (uint32_t)first, (uint32_t)count,
                                               observe_tile, &watch, error);
        if (!rows || watch.stopped) {
            return rows != NULL;
        }
        if (count == spec->height) {
            *whole = rows;
            return true;
        }
        void *place = sheet_claim(into, (step_span){first, first + count}, row_bytes, error);
        if (!place) {
            return false;
        }
        memcpy(place, rows, count * row_bytes);
    }
    return true;
}

bool easel_paint_picture(easel *self, const job_view *view, const paint_order *order, sheet *spare, picture *out,
                         kiln_error *error) {
    const void *whole = NULL;
    bool ok = easel_paint(self, order, spare, &whole, error);
    *out = formula_picture(view, order->tape->channels, whole ? whole : spare->values);
    return ok;
}

picture formula_picture(const job_view *view, uint32_t channels, const void *pixels) {
    return (picture){view->render.width, view->render.height, channels, pixels,
                     view->formulas.precision == EXPR_DOUBLE ? PIXEL_FLOAT64 : PIXEL_FLOAT32};
}

void formula_report_preview(const seat_job *job, const picture *image, uint32_t width) {
    kiln_error error;
    bool ok = picture_write_preview(image, &job->order.view.render, width,
                                    path_of_preview(job->root, &job->order.target.job).text, &error);
    seat_report_preview(job, ok ? NULL : &error);
}

uint32_t formula_best(const sheet *scores) {
    const double *values = (const double *)scores->values;
    uint32_t best = UINT32_MAX;
    for (uint32_t i = 0; values && i < scores->label.step_count; i++) {
        if (scores->has[i] && (best == UINT32_MAX || (isfinite(values[i]) && !(values[best] <= values[i])))) {
            best = i;
        }
    }
    return best == UINT32_MAX ? 0 : best;
}
