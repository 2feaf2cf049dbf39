/* What each kind of device supplies to evaluate formulas. Its own canvas struct begins with the one here, which
 * formulas.c allocates, zeroes, fills in and frees. `close` is also called after an `open` that failed. */
#pragma once

#include "core/device/formulas.h"
#include "core/device/scene_backend.h"
#include "core/expr/work.h"

enum {
    CANVAS_SLOT_BYTES = 256 << 20 /* The most that a backend takes for slots. */
};

/* Memory on the device. Starts as {0}. */
typedef struct {
    void *data;
    size_t size;
} canvas_buffer;

struct canvas_backend {
    size_t canvas_size;
    size_t group_table_bytes; /* What suits its caches. */
    bool (*open)(device_canvas *canvas, kiln_error *error);
    void (*close)(device_canvas *canvas);
    tile_shape (*shape)(expr_precision precision, bool is_large);

    /* Gives the buffer at least this size, with any contents. A size of 0 frees it. */
    bool (*reserve)(device_canvas *canvas, canvas_buffer *buffer, size_t size, kiln_error *error);
    /* These return the bytes as the other side can read them, which need not be a copy, or NULL. */
    const void *(*upload)(device_canvas *canvas, canvas_buffer *buffer, const void *bytes, size_t size,
                          kiln_error *error);
    const void *(*download)(device_canvas *canvas, const void *bytes, size_t size, kiln_error *error);

    /* Does the work's stage, reporting passes as paths, unless `observe` clears `wanted`. */
    bool (*run)(device_canvas *canvas, const formula_work *work, launch_observer observe, void *context, bool *wanted,
                kiln_error *error);
    /* Adds up each formula's `errors`, in an order that depends only on their number. */
    bool (*add_up)(device_canvas *canvas, const formula_work *work, double *totals, kiln_error *error);
};

enum {
    BUFFER_TAPES,
    BUFFER_TABLE,
    BUFFER_RESULTS,
    BUFFER_SLOTS, /* The backend's. */
    BUFFER_IMAGES,
    BUFFER_TARGET,
    BUFFER_FIRST_INPUT,
    BUFFER_COUNT = BUFFER_FIRST_INPUT + EXPR_MOST_INPUTS,
};

struct device_canvas {
    device *owner;
    const canvas_backend *backend;
    formula_work work;
    formula_image inputs[EXPR_MOST_INPUTS]; /* With their planes on the device. */
    canvas_buffer buffers[BUFFER_COUNT];
};
