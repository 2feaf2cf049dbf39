/* A seat's work on the rows of one formula, or on the scores of a population. Other seats may have other steps. */
#include "daemon/formulas/easel.h"
#include "daemon/formulas/kinds.h"
#include "daemon/formulas/parts.h"
#include "daemon/log.h"
#include "daemon/store/folder.h"

#include <stdlib.h>

enum {
    FIRST_LEASES_PER_STRETCH = 4
};

typedef struct {
    easel tools;
    sheet values;
    const void *whole; /* The picture, in the canvas's memory, if one tile was all of it. */
    span_list unsaved;
    usec checkpoint_wait, checkpoint_due;
    uint32_t preview_width; /* Of one that waits for the canvas, or 0. */
} sheet_state;

static bool begin(seat_job *job, kiln_error *error) {
    sheet_state *self = job->state;
    const begin_order *order = &job->order;
    sheet_free(&self->values);
    self->values = parts_blank_sheet(&order->view);
    if (!easel_set_up(&self->tools, job, error) ||
        (order->inherited_steps && !parts_gather(job->root, &order->target.job, parts_kind_of(&order->view),
                                                 PARTS_TO_BUILD_ON, &self->values, error)) ||
        !parts_check_count(&self->values, order->inherited_steps, error)) {
        return false;
    }
    memcpy(self->values.label.model, job->shop->info.model, sizeof self->values.label.model);
    self->checkpoint_wait = order->first_checkpoint;
    self->checkpoint_due = clock_steady() + self->checkpoint_wait;
    return true;
}

static size_t row_bytes(const seat_job *job) {
    const sheet_state *self = job->state;
    const job_view *view = &job->order.view;
    return (size_t)view->render.width * self->tools.formulas.tapes->channels *
           precision_bytes(view->formulas.precision);
}

static bool save(seat_job *job, kiln_error *error) {
    sheet_state *self = job->state;
    if (!self->unsaved.count) {
        return true;
    }
    sheet source = self->values;
    if (self->whole) {
        source.label.step_bytes = row_bytes(job);
        source.values = (uint8_t *)self->whole;
    }
    bool ok =
        parts_write(job->root, &job->order.target, parts_kind_of(&job->order.view), &source, &self->unsaved, error);
    if (ok) {
        span_list_free(&self->unsaved);
        berth_hand_over(job->berth);
    }
    return ok;
}

/* A checkpoint that fails costs nothing unless there is a crash too, so the job goes on. */
static bool note_done(seat_job *job, step_span steps, kiln_error *error) {
    sheet_state *self = job->state;
    if (!span_list_add(&self->unsaved, steps, error)) {
        return false;
    }
    if (job->order.target.durable && clock_steady() >= self->checkpoint_due) {
        seat_pass_turn(job);
        kiln_error failure;
        if (!save(job, &failure)) {
            log_line(LEVEL_WARNING, "job %s missed a checkpoint: %s", job->order.target.job.text, failure.message);
        }
        self->checkpoint_wait = usec_min(2 * self->checkpoint_wait, job->order.checkpoint_interval);
        self->checkpoint_due = clock_steady() + self->checkpoint_wait;
    }
    return true;
}

static bool has_all_steps(const sheet_state *self) {
    return self->whole || sheet_count_steps(&self->values) == self->values.label.step_count;
}

static void clear(seat_job *job) {
    sheet_state *self = job->state;
    easel_free(&self->tools);
    sheet_free(&self->values);
    span_list_free(&self->unsaved);
}

/* ---- Rows ---- */

static bool paint_rows(seat_job *job, step_span rows, kiln_error *error) {
    sheet_state *self = job->state;
    const paint_order order = {self->tools.formulas.tapes, rows, job->order.tile_rows, seat_observe_launch, job};
    if (!easel_paint(&self->tools, &order, &self->values, &self->whole, error)) {
        return false;
    }
    /* The tiles before a cut are whole. */
    uint64_t end = rows.begin;
    while (end < rows.end && (self->whole || (self->values.has && self->values.has[end]))) {
        end++;
    }
    return end == rows.begin || note_done(job, (step_span){rows.begin, end}, error);
}

static bool view_rows(seat_job *job, picture *out, kiln_error *error) {
    sheet_state *self = job->state;
    const void *pixels = self->whole ? self->whole : sheet_claim(&self->values, (step_span){0}, row_bytes(job), error);
    *out = formula_picture(&job->order.view, self->tools.formulas.tapes->channels, pixels);
    return pixels != NULL;
}

static void preview_rows(seat_job *job, uint32_t width) {
    picture image;
    kiln_error error;
    if (view_rows(job, &image, &error)) {
        formula_report_preview(job, &image, width);
    } else {
        seat_report_preview(job, &error);
    }
}

/* Writing the NPY takes longer than all the rest, so a caller who waits for a PNG gets only that. */
static bool store_picture(const seat_job *job, const picture *image, kiln_error *error) {
    const begin_order *order = &job->order;
    const char *root = job->root;
    if (order->target.durable || !order->target.with_png || order->inherited_steps) {
        return parts_replace_rows(root, &order->target, &order->view, image, error);
    }
    return picture_write_png(image, &order->view.render, path_of_result(root, &order->target.job, RESULT_PNG).text,
                             false, error);
}

static bool deliver_rows(seat_job *job, bool is_only_seat, kiln_error *error) {
    if (!is_only_seat || !has_all_steps(job->state)) {
        return save(job, error);
    }
    picture image;
    job->stored_picture = view_rows(job, &image, error) && store_picture(job, &image, error);
    return job->stored_picture;
}

const seat_work FORMULA_SEAT = {sizeof(sheet_state), begin, paint_rows, preview_rows, deliver_rows, NULL, clear};

/* ---- Scores ---- */

/* A preview takes turns and device time like any other work, and is no progress. */
static bool observe_preview(void *job, const launch_report *launch) {
    return seat_observe_launch(job, &(launch_report){.milliseconds = launch->milliseconds, .is_last = launch->is_last});
}

static void show_best(seat_job *job) {
    sheet_state *self = job->state;
    const job_view *view = &job->order.view;
    const paint_order order = {&self->tools.formulas.tapes[formula_best(&self->values)],
                               {0, view->render.height},
                               .observe = observe_preview,
                               .context = job};
    picture image;
    sheet rows = {.label.step_count = view->render.height};
    kiln_error error;
    bool ok = easel_paint_picture(&self->tools, view, &order, &rows, &image, &error);
    /* If it was cut, the seat is about to leave, and a converter then answers. */
    if (!ok) {
        seat_report_preview(job, &error);
    } else if (!job->is_cut) {
        formula_report_preview(job, &image, self->preview_width);
    }
    self->preview_width = 0;
    sheet_free(&rows);
}

static bool score_stretch(seat_job *job, step_span steps, kiln_error *error) {
    sheet_state *self = job->state;
    size_t count = steps.end - steps.begin;
    double *scores = malloc(count * sizeof *scores);
    if (!scores) {
        return error_no_memory(error);
    }
    bool ok = device_canvas_score(self->tools.canvas, self->tools.formulas.tapes + steps.begin, count, scores,
                                  seat_observe_launch, job, error);
    if (ok && !job->is_cut) {
        void *place = sheet_claim(&self->values, steps, sizeof *scores, error);
        ok = place && memcpy(place, scores, count * sizeof *scores) && note_done(job, steps, error);
    }
    free(scores);
    if (ok && self->preview_width && !job->is_cut && seat_await_turn(job)) {
        show_best(job);
    }
    return ok;
}

/* The end of the first few of the steps, which cost about as much as a usual lease. */
static uint64_t stretch_end(const seat_job *job, step_span steps) {
    const sheet_state *self = job->state;
    const render_settings *size = &job->order.view.render;
    double paths = job->shop->kind == DEVICE_CUDA ? FIRST_GPU_LEASE_PATHS : FIRST_CPU_LEASE_PATHS;
    double cost_left = FIRST_LEASES_PER_STRETCH * paths * COST_WORTH_A_PATH / size->width / size->height;
    uint64_t end = steps.begin;
    do {
        cost_left -= self->tools.formulas.tapes[end++].cost;
    } while (end < steps.end && cost_left > 0);
    return end;
}

/* A lease is sized by the formulas before it, which may have been thousands of times cheaper. So stops, checkpoints
 * and previews wait only for a stretch of it. */
static bool score(seat_job *job, step_span steps, kiln_error *error) {
    do {
        step_span stretch = {steps.begin, stretch_end(job, steps)};
        if (!score_stretch(job, stretch, error)) {
            return false;
        }
        steps.begin = stretch.end;
    } while (steps.begin < steps.end && seat_stop_level(job) == STOP_NONE && seat_await_turn(job));
    return true;
}

/* The canvas may be in use, so this is answered at a stretch's end. */
static void preview_best(seat_job *job, uint32_t width) {
    ((sheet_state *)job->state)->preview_width = width;
}

static bool deliver_scores(seat_job *job, bool is_only_seat, kiln_error *error) {
    if (!save(job, error)) {
        return false;
    }
    job->stored_picture = is_only_seat && has_all_steps(job->state);
    return true;
}

const seat_work SCORES_SEAT = {sizeof(sheet_state), begin, score, preview_best, deliver_scores, NULL, clear};
