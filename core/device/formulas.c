/* Formulas are evaluated in groups, each of which takes a bounded amount of memory. */
#include "core/device/canvas_backend.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A formula past one of these is large, and a GPU gives it smaller tiles so that a pass stays short. */
    SMALL_COST = 128000,
    SMALL_SLOTS = 128,

    GROUP_FORMULAS = 8192,
    GROUP_WORDS = 1 << 20,
    GROUP_PASSES = 1 << 22,
    GROUP_BYTES = 192 << 20, /* Bounds the tapes, table and errors of any group, even of one formula. */
};

typedef struct {
    const expr_tape *tapes[GROUP_FORMULAS];
    size_t count, words, values;
    bool is_large;
} formula_group;

/* Tells the caller's observer of pixels, in proportion to the passes of a stage. */
typedef struct {
    launch_observer observe;
    void *context;
    bool wanted;
    bool is_last; /* Stage. */
    uint64_t passes, pixels, passes_done, pixels_told;
} stage_progress;

static uint32_t divide_up(uint32_t count, uint32_t size) {
    return (count + size - 1) / size;
}

uint64_t device_measure_canvas(const canvas_spec *spec) {
    const formula_image painted = {spec->width, spec->height, 3, NULL};
    uint64_t bytes =
        GROUP_BYTES + CANVAS_SLOT_BYTES + planes_bytes(spec->target ? spec->target : &painted, spec->precision);
    for (uint32_t i = 0; i < spec->input_count; i++) {
        bytes += planes_bytes(&spec->inputs[i], spec->precision);
    }
    return bytes;
}

static bool upload_image(device_canvas *canvas, size_t buffer, const formula_image *image, formula_image *out,
                         kiln_error *error) {
    *out = *image;
    out->planes = canvas->backend->upload(canvas, &canvas->buffers[buffer], image->planes,
                                          planes_bytes(image, canvas->work.precision), error);
    return out->planes != NULL;
}

static bool upload_images(device_canvas *canvas, const canvas_spec *spec, kiln_error *error) {
    for (uint32_t i = 0; i < spec->input_count; i++) {
        if (!upload_image(canvas, BUFFER_FIRST_INPUT + i, &spec->inputs[i], &canvas->inputs[i], error)) {
            return false;
        }
    }
    formula_work *work = &canvas->work;
    work->context.inputs =
        canvas->backend->upload(canvas, &canvas->buffers[BUFFER_IMAGES], canvas->inputs, sizeof canvas->inputs, error);
    return work->context.inputs &&
           (!spec->target || upload_image(canvas, BUFFER_TARGET, spec->target, &work->target, error));
}

device_canvas *device_canvas_begin(device *target, const canvas_spec *spec, kiln_error *error) {
    const canvas_backend *backend = target->backend->formulas;
    device_canvas *canvas = calloc(1, backend->canvas_size);
    if (!canvas) {
        error_no_memory(error);
        return NULL;
    }
    canvas->owner = target;
    canvas->backend = backend;
    canvas->work = (formula_work){.precision = spec->precision,
                                  .context = {.facts = {(float)spec->width, (float)spec->height}, .seed = spec->seed},
                                  .width = spec->width,
                                  .height = spec->height};
    if (!backend->open(canvas, error) || !upload_images(canvas, spec, error)) {
        device_canvas_free(canvas);
        return NULL;
    }
    return canvas;
}

void device_canvas_free(device_canvas *canvas) {
    if (!canvas) {
        return;
    }
    kiln_error ignored;
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        (void)canvas->backend->reserve(canvas, &canvas->buffers[i], 0, &ignored);
    }
    canvas->backend->close(canvas);
    free(canvas);
}

/* ---- Stages ---- */

static bool is_large(const expr_tape *tape) {
    return tape->cost > SMALL_COST || tape->slots > SMALL_SLOTS;
}

static void plan_stage(device_canvas *canvas, formula_stage stage, bool large) {
    formula_work *work = &canvas->work;
    tile_shape shape = canvas->backend->shape(work->precision, large);
    uint32_t axis_tiles =
        divide_up(work->width > work->height ? work->width : work->height, shape.columns * shape.rows);
    uint32_t tiles_down = divide_up(work->end_row, shape.rows) - work->first_row / shape.rows;
    work->stage = stage;
    work->is_large = large;
    work->table_stride = axis_tiles * shape.columns * shape.rows;
    work->tiles_across = stage == STAGE_TABLE ? axis_tiles : divide_up(work->width, shape.columns);
    work->tile_count = stage == STAGE_TABLE ? axis_tiles : work->tiles_across * tiles_down;
    work->passes = divide_up(work->tile_count, shape.tiles_per_pass);
}

static bool tell_pixels(void *context, const launch_report *launch) {
    stage_progress *progress = context;
    progress->passes_done += launch->paths;
    uint64_t pixels = progress->pixels * progress->passes_done / progress->passes;
    launch_report report = {pixels - progress->pixels_told, launch->milliseconds, launch->is_last && progress->is_last,
                            0};
    progress->pixels_told = pixels;
    return progress->observe(progress->context, &report);
}

static bool run_stage(device_canvas *canvas, bool is_last, stage_progress *progress, kiln_error *error) {
    const formula_work *work = &canvas->work;
    uint64_t rows = work->stage == STAGE_TABLE ? 0 : work->end_row - work->first_row;
    progress->is_last = is_last;
    progress->passes = (uint64_t)work->formula_count * work->passes;
    progress->pixels = rows * work->width * work->formula_count;
    progress->passes_done = progress->pixels_told = 0;
    return !progress->wanted || canvas->backend->run(canvas, work, tell_pixels, progress, &progress->wanted, error);
}

/* ---- Groups ---- */

static size_t table_bytes(const formula_work *work, size_t values) {
    return values * work->table_stride * precision_bytes(work->precision);
}

static void group_add(formula_group *group, const expr_tape *tape) {
    group->tapes[group->count++] = tape;
    group->words += tape->word_count;
    group->values += expr_header_of(tape->words).axis_values;
}

/* Lays out the formulas' places, and then their words. */
static void pack_tapes(formula_work *work, const formula_group *group, expr_word *packed) {
    formula_place next = {.first_word = group->count};
    work->formula_count = group->count;
    work->slots = work->cost = 0;
    for (size_t i = 0; i < group->count; i++) {
        const expr_tape *tape = group->tapes[i];
        memcpy(&packed[i], &next, sizeof next);
        memcpy(&packed[next.first_word], tape->words, tape->word_count * sizeof *packed);
        next.first_word += tape->word_count;
        next.first_value += expr_header_of(tape->words).axis_values;
        work->slots = tape->slots > work->slots ? tape->slots : work->slots;
        work->cost = tape->cost > work->cost ? tape->cost : work->cost;
    }
}

/* Fills the table, and then does the stage, whose `picture` or `errors` are set. */
static bool run_group(device_canvas *canvas, const formula_group *group, formula_stage stage, bool is_last,
                      stage_progress *progress, kiln_error *error) {
    _Static_assert(sizeof(formula_place) == sizeof(expr_word), "they share a buffer");
    const canvas_backend *backend = canvas->backend;
    formula_work *work = &canvas->work;
    size_t packed_size = (group->count + group->words) * sizeof(expr_word);
    expr_word *packed = malloc(packed_size);
    if (!packed) {
        return error_no_memory(error);
    }
    pack_tapes(work, group, packed);
    plan_stage(canvas, STAGE_TABLE, group->is_large);
    work->words = backend->upload(canvas, &canvas->buffers[BUFFER_TAPES], packed, packed_size, error);
    work->formulas = (const formula_place *)work->words;
    bool ok = work->words &&
              backend->reserve(canvas, &canvas->buffers[BUFFER_TABLE], table_bytes(work, group->values + 1), error);
    work->table = canvas->buffers[BUFFER_TABLE].data;
    ok = ok && run_stage(canvas, false, progress, error);
    plan_stage(canvas, stage, group->is_large);
    ok = ok && run_stage(canvas, is_last, progress, error);
    free(packed);
    return ok;
}

const void *device_canvas_paint(device_canvas *canvas, const expr_tape *tape, uint32_t first_row, uint32_t row_count,
                                launch_observer observe, void *context, kiln_error *error) {
    formula_work *work = &canvas->work;
    canvas_buffer *results = &canvas->buffers[BUFFER_RESULTS];
    size_t size = planes_bytes(&(formula_image){work->width, row_count, tape->channels, NULL}, work->precision);
    if (!canvas->backend->reserve(canvas, results, size, error)) {
        return NULL;
    }
    formula_group group = {.is_large = is_large(tape)};
    group_add(&group, tape);
    work->first_row = first_row;
    work->end_row = first_row + row_count;
    work->picture = results->data;
    stage_progress progress = {.observe = observe, .context = context, .wanted = true};
    return run_group(canvas, &group, STAGE_PAINT, true, &progress, error)
               ? canvas->backend->download(canvas, results->data, size, error)
               : NULL;
}

/* Takes the next tapes of the group's kind, from `*next` on. The work is planned for scoring them. */
static void fill_group(const device_canvas *canvas, const expr_tape *tapes, size_t count, size_t *next,
                       formula_group *group) {
    const formula_work *work = &canvas->work;
    group->count = group->words = group->values = 0;
    for (; *next < count && group->count < GROUP_FORMULAS && group->words < GROUP_WORDS &&
           group->count * work->passes < GROUP_PASSES &&
           table_bytes(work, group->values) < canvas->backend->group_table_bytes;
         ++*next) {
        if (is_large(&tapes[*next]) == group->is_large) {
            group_add(group, &tapes[*next]);
        }
    }
}

/* `scores` are in the order of `tapes`, among which the group's are. */
static bool score_group(device_canvas *canvas, const formula_group *group, const expr_tape *tapes, double *scores,
                        bool is_last, stage_progress *progress, kiln_error *error) {
    const canvas_backend *backend = canvas->backend;
    formula_work *work = &canvas->work;
    canvas_buffer *results = &canvas->buffers[BUFFER_RESULTS];
    if (!backend->reserve(canvas, results, group->count * (work->passes + 1) * sizeof(double), error)) {
        return false;
    }
    work->errors = (double *)results->data + group->count;
    if (!run_group(canvas, group, STAGE_SCORE, is_last, progress, error)) {
        return false;
    }
    if (!progress->wanted) {
        return true;
    }
    const double *totals = backend->add_up(canvas, work, results->data, error)
                               ? backend->download(canvas, results->data, group->count * sizeof *totals, error)
                               : NULL;
    for (size_t i = 0; totals && i < group->count; i++) {
        scores[group->tapes[i] - tapes] = totals[i] / (3.0 * work->width * work->height);
    }
    return totals != NULL;
}

bool device_canvas_score(device_canvas *canvas, const expr_tape *tapes, size_t count, double *scores,
                         launch_observer observe, void *context, kiln_error *error) {
    stage_progress progress = {.observe = observe, .context = context, .wanted = true};
    canvas->work.first_row = 0;
    canvas->work.end_row = canvas->work.height;
    formula_group group;
    size_t left = count;
    bool ok = true;
    for (int large = 0; large <= 1; large++) {
        group.is_large = large;
        for (size_t next = 0; ok && progress.wanted && next < count;) {
            plan_stage(canvas, STAGE_SCORE, large);
            fill_group(canvas, tapes, count, &next, &group);
            left -= group.count;
            ok = !group.count || score_group(canvas, &group, tapes, scores, left == 0, &progress, error);
        }
    }
    return ok;
}
