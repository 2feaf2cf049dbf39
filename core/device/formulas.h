/* Evaluating formulas at every pixel, on one GPU or on the CPU. The rules of device.h hold: a canvas has a CUDA stream
 * of its own, and belongs to one thread at a time.
 *
 * A pixel's value and a formula's score depend neither on the rows or formulas that are asked for with them, nor on
 * the lengths of launches. */
#pragma once

#include "core/device/device.h"
#include "core/expr/context.h"
#include "core/expr/tape.h"

typedef struct {
    uint32_t width, height;
    uint32_t seed;
    expr_precision precision;
    const formula_image *inputs; /* In the order of the scope's names, and of any size. */
    uint32_t input_count;
    const formula_image *target; /* Of the canvas's size; NULL unless formulas are scored. */
} canvas_spec;

static inline size_t precision_bytes(expr_precision precision) {
    return precision == EXPR_DOUBLE ? sizeof(double) : sizeof(float);
}

static inline size_t planes_bytes(const formula_image *image, expr_precision precision) {
    return (size_t)image->width * image->height * image->channels * precision_bytes(precision);
}

typedef struct device_canvas device_canvas;

/* The most memory that a canvas takes on a device. It reads no planes, and touches no device. */
uint64_t device_measure_canvas(const canvas_spec *spec);

/* The planes must last as long as the canvas. */
device_canvas *device_canvas_begin(device *target, const canvas_spec *spec, kiln_error *error);
void device_canvas_free(device_canvas *canvas);

/* These two work in launches of about 5 ms, and report each pixel of each formula as a path. If the observer stops
 * them they still return true, and their results are of no use. */

/* Returns the rows, as row_count x width x the tape's channels in the canvas's precision. They are valid until the
 * canvas is next used or freed. NULL on failure. */
const void *device_canvas_paint(device_canvas *canvas, const expr_tape *tape, uint32_t first_row, uint32_t row_count,
                                launch_observer observe, void *context, kiln_error *error);

/* Each formula's mean squared error over all pixels and three channels, where a scalar or a grey target counts as
 * three equal ones. It is NaN or infinite if a pixel is. */
bool device_canvas_score(device_canvas *canvas, const expr_tape *tapes, size_t count, double *scores,
                         launch_observer observe, void *context, kiln_error *error);
