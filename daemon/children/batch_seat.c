/* A seat's work on a batch: one frame after another, each traced by this seat alone and then handed to the shelver.
 *
 * The scheduler takes every frame to have the steps of the document itself. A frame may have another size, or cost far
 * more, so a lease is scaled to the frame's own steps and traced in pieces, between which the seat can stop. */
#include "core/device/results.h"
#include "core/scene/frames.h"
#include "daemon/children/batch_denoiser.h"
#include "daemon/children/tracing.h"
#include "daemon/store/shelf.h"

#include <unistd.h>

#define PIECE_SECONDS (2 * LEASE_SECONDS)
#define MOST_PIECE_GROWTH 8.0

typedef struct {
    job_document *batch;
    loaded_scene *scene;
    shelver *shelf;
    batch_denoiser denoiser;
    double piece_paths;
    uint32_t preview_width; /* Unless 0, a preview is owed as soon as the film has a picture. */

    /* The frame in hand, if the film has a render. */
    tracing film;
    uint32_t number;
    render_settings settings;
    uint64_t part; /* The name of its stored part, or 0. The checkpoint's thread sets it. */
    bool is_whole;
} batch_state;

static uint64_t steps_of(const render_settings *render) {
    return (uint64_t)render->height * render->samples;
}

static uint64_t rescale(uint64_t steps, const render_settings *from, const render_settings *to) {
    return (uint64_t)((unsigned __int128)steps * steps_of(to) / steps_of(from));
}

static uint64_t traced_steps(const batch_state *self) {
    return span_list_steps(&self->film.traced.steps);
}

static file_path part_path(const seat_job *job, uint64_t part) {
    return path_of_part(job->root, &job->order.target.job, part);
}

static bool store_part(const void *context, const film *copy, bool durable, kiln_error *error) {
    const seat_job *job = context;
    batch_state *self = job->state;
    const render_settings *nominal = &job->order.view.render;
    uint64_t steps = rescale(span_list_steps(&copy->steps), &self->settings, nominal);
    uint64_t part = self->number * steps_of(nominal) + steps;
    if (!steps) {
        return true;
    }
    if (!film_write(copy, part_path(job, part).text, durable, error)) {
        return false;
    }
    if (self->part && self->part != part) {
        unlink(part_path(job, self->part).text);
    }
    self->part = part;
    berth_hand_over(job->berth);
    return true;
}

static bool inherit_part(const seat_job *job, batch_state *self, kiln_error *error) {
    film earlier = {.label = self->film.traced.label};
    berth_take(job->berth, part_path(job, self->part).text);
    bool ok = film_allocate(&earlier, error) && film_add_file(&earlier, part_path(job, self->part).text, error) &&
              tracing_inherit(&self->film, &earlier, error);
    film_free(&earlier);
    if (!ok && error->code == ERROR_NOT_FOUND) {
        unlink(part_path(job, self->part).text);
    }
    return ok;
}

static uint64_t largest_frame_bytes(const render_settings *largest) {
    uint64_t bytes = 0;
    for (pass_kind pass = 0; pass < PASS_COUNT; pass++) {
        picture shape = results_shape(largest, pass);
        bytes += passes_have(render_passes(largest), pass) ? picture_bytes(&shape) : 0;
    }
    return bytes;
}

static bool begin(seat_job *job, kiln_error *error) {
    batch_state *self = job->state;
    workshop *shop = job->shop;
    const begin_order *order = &job->order;
    const render_settings largest = view_largest_render(&order->view);
    self->piece_paths = shop->kind == DEVICE_CUDA ? FIRST_GPU_LEASE_PATHS : FIRST_CPU_LEASE_PATHS;
    bool ok = tracing_use_scene(job, &self->scene, error) &&
              (self->batch || (self->batch = recipe_load(job->root, &order->source, error))) &&
              (self->shelf = shelver_open(job, largest_frame_bytes(&largest), error));
    if (ok && largest.denoise) {
        self->denoiser.job = job;
        shelver_finish_with(self->shelf, batch_denoiser_run, &self->denoiser);
    }
    return ok;
}

/* `step` is where the lease enters the frame. */
static bool begin_frame(seat_job *job, uint64_t step, kiln_error *error) {
    batch_state *self = job->state;
    const render_settings *nominal = &job->order.view.render;
    device_scene *scene = self->scene->scene;
    self->number = (uint32_t)(step / steps_of(nominal));
    self->part = step % steps_of(nominal) ? step : 0;
    self->is_whole = false;
    seat_pass_turn(job); /* A new scene may take long, and is not charged for. */
    const job_document *frame = document_frame(self->batch, self->number, error);
    if (!frame) {
        return false;
    }
    if ((job->order.view.batch.changes_scene && !device_scene_set_frame(scene, frame, error)) ||
        !(self->film.render = device_render_begin(scene, &frame->view, error))) {
        document_frame_blame(self->batch, error);
        return false;
    }
    self->settings = frame->view.render;
    job->path_worth =
        (double)steps_of(nominal) * nominal->width / (double)steps_of(&self->settings) / self->settings.width;
    self->film.saved = (checkpoint){.store = store_part, .context = job};
    tracing_label(&self->film, job, scene, &self->settings);
    return !self->part || inherit_part(job, self, error);
}

static void preview(seat_job *job, uint32_t width) {
    batch_state *self = job->state;
    bool has_picture = self->film.render && !self->is_whole && traced_steps(self) >= self->settings.height;
    self->preview_width = has_picture ? 0 : width;
    if (has_picture) {
        tracing_preview(&self->film, job, &self->settings, width);
    }
}

static bool goes_on(const seat_job *job) {
    return seat_stop_level(job) == STOP_NONE;
}

static bool trace_piece(seat_job *job, uint64_t end, kiln_error *error) {
    batch_state *self = job->state;
    const render_settings *settings = &self->settings;
    step_span piece = {traced_steps(self), end};
    piece.end = lease_end(piece, fmax(self->piece_paths / settings->width, 1), settings->height);
    double seconds = -job->progress.lease_seconds;
    if (!tracing_add(&self->film, job, piece, error)) {
        return false;
    }
    seconds += job->progress.lease_seconds;
    double paths = (double)(piece.end - piece.begin) * settings->width;
    self->piece_paths =
        fmin(paths * PIECE_SECONDS / fmax(seconds, 1e-6), fmax(MOST_PIECE_GROWTH * paths, self->piece_paths));
    if (self->preview_width) {
        preview(job, self->preview_width);
    }
    if (piece.end < steps_of(settings) && tracing_checkpoint_is_due(&self->film, job)) {
        tracing_checkpoint(&self->film, job);
    }
    return true;
}

static bool end_frame(seat_job *job, kiln_error *error) {
    batch_state *self = job->state;
    self->is_whole = true;
    shelved_frame *frame = shelver_take(self->shelf, error);
    if (!frame || !seat_await_turn(job)) {
        return frame != NULL;
    }
    if (!device_render_results(self->film.render, render_passes(&self->settings), &frame->results, seat_observe_launch,
                               job, error)) {
        return false;
    }
    tracing_clear(&self->film);
    if (!job->is_cut) {
        frame->number = self->number;
        frame->render = self->settings;
        frame->part = self->part;
        shelver_put(self->shelf, frame);
    }
    return true;
}

static bool lease(seat_job *job, step_span steps, kiln_error *error) {
    batch_state *self = job->state;
    const render_settings *nominal = &job->order.view.render;
    for (uint64_t step = steps.begin; step < steps.end && goes_on(job);) {
        if (!self->film.render && !begin_frame(job, step, error)) {
            return false;
        }
        uint64_t first = self->number * steps_of(nominal);
        step = steps.end < first + steps_of(nominal) ? steps.end : first + steps_of(nominal);
        uint64_t end = rescale(step - first, nominal, &self->settings);
        while (traced_steps(self) < end) {
            if (!goes_on(job)) {
                return true;
            }
            if (!trace_piece(job, end, error)) {
                return false;
            }
        }
        seat_reach(job, (step - steps.begin) * nominal->width);
        if (step - first == steps_of(nominal) && !end_frame(job, error)) {
            return false;
        }
    }
    return true;
}

static bool deliver(seat_job *job, bool is_only_seat, kiln_error *error) {
    (void)is_only_seat;
    batch_state *self = job->state;
    tracing *own = &self->film;
    tracing_settle(own);
    bool has_news = own->render && !self->is_whole && seat_stop_level(job) < STOP_NOW &&
                    traced_steps(self) > own->saved.stored_steps;
    if (has_news && !(checkpoint_begin(&own->saved, own->render, &own->traced, job->order.target.durable, error) &&
                      checkpoint_await(&own->saved, error))) {
        return false;
    }
    shelver_deliver(self->shelf);
    return true;
}

static void settle(seat_job *job) {
    batch_state *self = job->state;
    tracing_settle(&self->film);
    shelver_close(self->shelf);
    self->shelf = NULL;
}

static void clear(seat_job *job) {
    batch_state *self = job->state;
    tracing_clear(&self->film);
    loaded_scenes_release(&job->shop->scenes, self->scene);
    document_free(self->batch);
    batch_denoiser_free(&self->denoiser);
}

const seat_work BATCH_SEAT = {sizeof(batch_state), begin, lease, preview, deliver, settle, clear};
