/* An expression job on a device: its tapes, its images and its canvas. Workers and converters both use it. */
#pragma once

#include "core/formulas/images.h"
#include "core/formulas/sheet.h"
#include "core/formulas/tapes.h"
#include "daemon/children/seat.h"

/* Start from {0}, and keep it in place. */
typedef struct {
    tape_set formulas;
    mapped_canvas images;
    device_canvas *canvas;
} easel;

/* Loads all that the seat's job needs. It may be called again after a failure. */
bool easel_set_up(easel *self, seat_job *job, kiln_error *error);
/* Compiles the document's formulas, once its images are mapped. */
bool easel_compile(easel *self, job_document *document, kiln_error *error);
void easel_free(easel *self);

typedef struct {
    const expr_tape *tape;
    step_span rows;
    uint32_t tile_rows; /* 0 for no limit. */
    launch_observer observe;
    void *context;
} paint_order;

/* Adds the rows to `into`, whose steps are the picture's rows, unless the observer stops it. If they are the whole
 * picture and fit one tile, they are not copied: `whole` then has them until the canvas is next used, and is otherwise
 * NULL. */
bool easel_paint(easel *self, const paint_order *order, sheet *into, const void **whole, kiln_error *error);
/* The same for all the rows, which `out` views in the canvas or in `spare`. */
bool easel_paint_picture(easel *self, const job_view *view, const paint_order *order, sheet *spare, picture *out,
                         kiln_error *error);

/* Views the pixels of a formula with this many channels. */
picture formula_picture(const job_view *view, uint32_t channels, const void *pixels);
/* Writes the seat's preview, and reports it. */
void formula_report_preview(const seat_job *job, const picture *image, uint32_t width);
/* The step with the least finite score; if there is none, the first that the sheet has, or else 0. */
uint32_t formula_best(const sheet *scores);
