/* Formulas on a GPU. Its buffers come from CUDA's pool, in the order of the canvas's stream. */
#include "core/device/canvas_backend.h"

#include "core/device/cuda/formulas/kernels.h"
#include "core/device/cuda/scenes.h"
#include "core/device/cuda/status.h"

enum {
    BLOCK_WARPS = FORMULA_BLOCK_THREADS / 32,
    COST_PER_CLAIM = 32000, /* For each warp. */
    LEAST_CLAIMS_PER_BLOCK = 8,
};

typedef struct {
    device_canvas base;
    cuda_channel *channel;
} cuda_canvas;

typedef struct {
    const formula_kernel *kernel;
    uint32_t block_count;
    formula_launch argument;
} formula_grid;

static cuda_channel *channel_of(const device_canvas *canvas) {
    return ((const cuda_canvas *)canvas)->channel;
}

static bool open_canvas(device_canvas *canvas, kiln_error *error) {
    ((cuda_canvas *)canvas)->channel = channel_take(&((cuda_device *)canvas->owner)->channels, error);
    return channel_of(canvas) != NULL;
}

static void close_canvas(device_canvas *canvas) {
    channel_give_back(&((cuda_device *)canvas->owner)->channels, channel_of(canvas));
}

static const formula_kernel *kernel_for(expr_precision precision, bool is_large) {
    if (precision == EXPR_DOUBLE) {
        return is_large ? &LARGE_IN_DOUBLE : &SMALL_IN_DOUBLE;
    }
    return is_large ? &LARGE_IN_SINGLE : &SMALL_IN_SINGLE;
}

static tile_shape shape(expr_precision precision, bool is_large) {
    return kernel_for(precision, is_large)->shape;
}

static bool reserve(device_canvas *canvas, canvas_buffer *buffer, size_t size, kiln_error *error) {
    if (size && size <= buffer->size) {
        return true;
    }
    if (buffer->data) {
        (void)cudaFreeAsync(buffer->data, channel_of(canvas)->stream);
    }
    *buffer = (canvas_buffer){0};
    void *data = NULL;
    if (size &&
        !cuda_check(cudaMallocAsync(&data, size, channel_of(canvas)->stream), "make room for formulas", error)) {
        return false;
    }
    *buffer = (canvas_buffer){data, size};
    return true;
}

static const void *upload(device_canvas *canvas, canvas_buffer *buffer, const void *bytes, size_t size,
                          kiln_error *error) {
    bool ok = reserve(canvas, buffer, size, error) &&
              cuda_check(cuda_copy_now(buffer->data, bytes, size, channel_of(canvas)->stream),
                         "load formulas and their inputs", error);
    return ok ? buffer->data : NULL;
}

static const void *download(device_canvas *canvas, const void *bytes, size_t size, kiln_error *error) {
    return channel_download(channel_of(canvas), bytes, size, (byte_range){0, size}, error);
}

static size_t within(size_t value, size_t least, size_t most) {
    value = value < most ? value : most;
    return value > least ? value : least;
}

/* Fills the device, as far as there are passes and room for their slots. */
static bool plan_grid(device_canvas *canvas, formula_grid *grid, kiln_error *error) {
    const formula_work *work = &grid->argument.work;
    uint32_t resident = 0;
    if (!cuda_check(launch_count_blocks(grid->kernel->function, FORMULA_BLOCK_THREADS, &resident), "load the kernel",
                    error)) {
        return false;
    }
    size_t slot_bytes = (work->slots + 1) * grid->kernel->tile_bytes * FORMULA_BLOCK_THREADS;
    size_t rounds = ((size_t)work->formula_count * work->passes + BLOCK_WARPS - 1) / BLOCK_WARPS;
    grid->block_count = within(CANVAS_SLOT_BYTES / slot_bytes, 1, within(rounds, 1, resident));
    grid->argument.passes_per_claim =
        BLOCK_WARPS * within(COST_PER_CLAIM / work->cost, 1, rounds / grid->block_count / LEAST_CLAIMS_PER_BLOCK);
    bool ok = reserve(canvas, &canvas->buffers[BUFFER_SLOTS], grid->block_count * slot_bytes, error);
    grid->argument.far_slots = canvas->buffers[BUFFER_SLOTS].data;
    return ok;
}

static cudaError_t launch(void *context, const launch_terms *terms, cudaStream_t stream) {
    formula_grid *grid = context;
    grid->argument.terms = *terms;
    return cudaLaunchKernel(grid->kernel->function, (dim3){grid->block_count, 1, 1},
                            (dim3){FORMULA_BLOCK_THREADS, 1, 1}, (void *[]){&grid->argument}, 0, stream);
}

static bool run(device_canvas *canvas, const formula_work *work, launch_observer observe, void *context, bool *wanted,
                kiln_error *error) {
    formula_grid grid = {.kernel = kernel_for(work->precision, work->is_large), .argument.work = *work};
    return plan_grid(canvas, &grid, error) &&
           cuda_check(channel_work(channel_of(canvas), launch, &grid, observe, context, wanted), "evaluate formulas",
                      error);
}

static bool add_up(device_canvas *canvas, const formula_work *work, double *totals, kiln_error *error) {
    return cuda_check(formulas_add_up(work, totals, channel_of(canvas)->stream), "add up the scores", error);
}

const canvas_backend CUDA_FORMULAS = {
    .canvas_size = sizeof(cuda_canvas),
    .group_table_bytes = 64 << 20,
    .open = open_canvas,
    .close = close_canvas,
    .shape = shape,
    .reserve = reserve,
    .upload = upload,
    .download = download,
    .run = run,
    .add_up = add_up,
};
