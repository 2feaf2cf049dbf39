/* A seat's work on a population that has no target: it paints one frame after another, and the shelver stores them. */
#include "daemon/children/shelver.h"
#include "daemon/formulas/easel.h"
#include "daemon/formulas/kinds.h"

typedef struct {
    easel tools;
    shelver *shelf;
    uint32_t preview_width; /* Of one that waits for the next frame, or 0. */
} population_state;

static size_t most_frame_bytes(const job_view *view) {
    const picture largest = formula_picture(view, 3, NULL);
    return picture_bytes(&largest);
}

static bool begin(seat_job *job, kiln_error *error) {
    population_state *self = job->state;
    return easel_set_up(&self->tools, job, error) &&
           (self->shelf = shelver_open(job, most_frame_bytes(&job->order.view), error));
}

static bool hand_in(seat_job *job, shelved_frame *frame, uint32_t number, picture image, kiln_error *error) {
    population_state *self = job->state;
    frame_results *results = &frame->results;
    if (!results_reset(results, most_frame_bytes(&job->order.view), error)) {
        return false;
    }
    if (self->preview_width) {
        formula_report_preview(job, &image, self->preview_width);
        self->preview_width = 0;
    }
    image.pixels = memcpy(results->memory, image.pixels, picture_bytes(&image));
    results->pictures[PASS_COLOR] = image;
    frame->number = number;
    frame->render = job->order.view.render;
    shelver_put(self->shelf, frame);
    return true;
}

static bool paint_frame(seat_job *job, uint32_t number, kiln_error *error) {
    population_state *self = job->state;
    const job_view *view = &job->order.view;
    shelved_frame *frame = shelver_take(self->shelf, error);
    if (!frame || !seat_await_turn(job)) {
        return frame != NULL;
    }
    const paint_order order = {
        &self->tools.formulas.tapes[number], {0, view->render.height}, job->order.tile_rows, seat_observe_launch, job};
    sheet rows = {.label.step_count = view->render.height};
    picture image;
    bool ok = easel_paint_picture(&self->tools, view, &order, &rows, &image, error) &&
              (job->is_cut || hand_in(job, frame, number, image, error));
    sheet_free(&rows);
    return ok;
}

/* Storing frames can take far longer than painting them, so a stop does not wait for the lease's end. */
static bool lease(seat_job *job, step_span frames, kiln_error *error) {
    bool ok = true;
    for (uint64_t number = frames.begin; ok && number < frames.end && seat_stop_level(job) == STOP_NONE; number++) {
        ok = paint_frame(job, (uint32_t)number, error);
    }
    return ok;
}

static void preview(seat_job *job, uint32_t width) {
    ((population_state *)job->state)->preview_width = width;
}

static bool deliver(seat_job *job, bool is_only_seat, kiln_error *error) {
    (void)is_only_seat;
    (void)error;
    shelver_deliver(((population_state *)job->state)->shelf);
    return true;
}

static void settle(seat_job *job) {
    population_state *self = job->state;
    shelver_close(self->shelf);
    self->shelf = NULL;
}

static void clear(seat_job *job) {
    easel_free(&((population_state *)job->state)->tools);
}

const seat_work POPULATION_SEAT = {sizeof(population_state), begin, lease, preview, deliver, settle, clear};
