/* Formulas on the CPU, where a pass is one tile. */
#include "core/device/canvas_backend.h"

#include "core/base/parallel.h"
#include "core/device/cpu/launches.h"
#include "core/device/cpu/scenes.h"
#include "core/device/cpu/tiles.h"

#include <stdlib.h>

enum {
    CACHE_LINE = 64,
    LEAST_SLOTS = 4,
    COST_PER_TURN = 100000,
};

typedef struct {
    const formula_work *work;
    uint8_t *slots;
    size_t slot_bytes; /* Of each thread. */
} tile_loop;

static bool open_canvas(device_canvas *canvas, kiln_error *error) {
    (void)canvas;
    (void)error;
    return true;
}

static void close_canvas(device_canvas *canvas) {
    (void)canvas;
}

static tile_shape shape(expr_precision precision, bool is_large) {
    (void)precision;
    (void)is_large;
    return (tile_shape){EXPR_COLUMNS, EXPR_ROWS, 1};
}

static bool reserve(device_canvas *canvas, canvas_buffer *buffer, size_t size, kiln_error *error) {
    (void)canvas;
    if (size && size <= buffer->size) {
        return true;
    }
    free(buffer->data);
    *buffer = (canvas_buffer){0};
    if (size && posix_memalign(&buffer->data, CACHE_LINE, size) != 0) {
        return error_no_memory(error);
    }
    buffer->size = size;
    return true;
}

static const void *download(device_canvas *canvas, const void *bytes, size_t size, kiln_error *error) {
    (void)canvas;
    (void)size;
    (void)error;
    return bytes;
}

static const void *upload(device_canvas *canvas, canvas_buffer *buffer, const void *bytes, size_t size,
                          kiln_error *error) {
    (void)buffer;
    return download(canvas, bytes, size, error);
}

static void run_tiles(void *context, unsigned thread, cpu_items *passes) {
    const tile_loop *loop = context;
    const formula_work *work = loop->work;
    for (size_t pass = 0; cpu_items_next(passes, &pass);) {
        double error = (work->precision == EXPR_DOUBLE ? cpu_tile_in_double : cpu_tile_in_single)(
            work, pass / work->passes, pass % work->passes, loop->slots + thread * loop->slot_bytes);
        if (work->stage == STAGE_SCORE) {
            work->errors[pass] = error;
        }
    }
}

static bool run(device_canvas *canvas, const formula_work *work, launch_observer observe, void *context, bool *wanted,
                kiln_error *error) {
    size_t slot_bytes = (work->slots + LEAST_SLOTS) * sizeof(double[EXPR_ROWS][EXPR_COLUMNS]);
    size_t most_threads = CANVAS_SLOT_BYTES / slot_bytes;
    unsigned threads = parallel_core_count() < most_threads ? parallel_core_count() : most_threads;
    if (!reserve(canvas, &canvas->buffers[BUFFER_SLOTS], threads * slot_bytes, error)) {
        return false;
    }
    tile_loop loop = {work, canvas->buffers[BUFFER_SLOTS].data, slot_bytes};
    *wanted = cpu_work_run(&(cpu_work){.item_count = (size_t)work->formula_count * work->passes,
                                       .items_per_turn = 1 + COST_PER_TURN / work->cost,
                                       .paths_per_item = 1,
                                       .threads = threads,
                                       .body = run_tiles,
                                       .context = &loop},
                           observe, context);
    return true;
}

static bool add_up(device_canvas *canvas, const formula_work *work, double *totals, kiln_error *error) {
    (void)canvas;
    (void)error;
    for (size_t formula = 0; formula < work->formula_count; formula++) {
        double total = 0;
        for (size_t pass = 0; pass < work->passes; pass++) {
            total += work->errors[formula * work->passes + pass];
        }
        totals[formula] = total;
    }
    return true;
}

const canvas_backend CPU_FORMULAS = {
    .canvas_size = sizeof(device_canvas),
    .group_table_bytes = 8 << 20,
    .open = open_canvas,
    .close = close_canvas,
    .shape = shape,
    .reserve = reserve,
    .upload = upload,
    .download = download,
    .run = run,
    .add_up = add_up,
};
