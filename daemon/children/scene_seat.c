/* A seat's work on a single frame of a scene, of which other seats may trace other steps. */
#include "core/device/results.h"
#include "daemon/children/films.h"
#include "daemon/children/picture_head.h"
#include "daemon/children/stored_results.h"
#include "daemon/children/tracing.h"

typedef struct {
    loaded_scene *scene;
    tracing film;

    /* The seat that has the first step also makes the data passes and the facts, which a thread writes while it traces.
     * It stores no film before them, so a job that has that step has them too. */
    frame_results data;
    bool owes_data;
    background writer;

    picture_head head;
} scene_state;

static uint32_t data_passes(const seat_job *job) {
    return render_passes(&job->order.view.render) & PASSES_OF_DATA;
}

/* The facts alone need nothing of the device, which so need not wait while they are gathered. */
static bool put_data(const seat_job *job, kiln_error *error) {
    scene_state *self = job->state;
    if (self->owes_data && !data_passes(job) &&
        !device_render_results(self->film.render, 0, &self->data, NULL, NULL, error)) {
        return false;
    }
    self->owes_data = self->owes_data && !stored_results_put_data(job->root, &job->order.target,
                                                                  &job->order.view.render, &self->data, error);
    if (!self->owes_data) {
        results_free(&self->data);
    }
    return !self->owes_data;
}

static void write_data(void *context) {
    kiln_error ignored;
    (void)put_data(context, &ignored);
}

static bool make_data(seat_job *job, kiln_error *error) {
    scene_state *self = job->state;
    uint32_t passes = data_passes(job);
    if (passes && !device_render_results(self->film.render, passes, &self->data, seat_observe_launch, job, error)) {
        return false;
    }
    self->owes_data = !job->is_cut;
    if (self->owes_data) {
        background_start(&self->writer, write_data, job);
    }
    return true;
}

/* If the thread has failed, this tries again. */
static bool finish_data(const seat_job *job, kiln_error *error) {
    background_await(&((scene_state *)job->state)->writer);
    return put_data(job, error);
}

static bool inherit_films(const seat_job *job, tracing *into, kiln_error *error) {
    film earlier = {.label = into->traced.label};
    uint32_t next_number = 0;
    bool ok =
        films_inherit(job->root, &job->order.target.job, job->order.inherited_steps, &earlier, &next_number, error) &&
        tracing_inherit(into, &earlier, error);
    film_free(&earlier);
    return ok;
}

/* Other seats may be storing films meanwhile. Theirs have more steps, and the same pixels at rest. */
static bool join_round(const seat_job *job, const tracing *into, kiln_error *error) {
    film earlier = {.label = into->traced.label};
    uint32_t next_number = 0;
    bool ok = film_allocate(&earlier, error) &&
              films_gather(job->root, &job->order.target.job, FILMS_TO_LOOK_AT, &earlier, &next_number, error) &&
              (span_list_steps(&earlier.steps) >= job->order.joined_steps ||
               error_set(error, ERROR_NOT_FOUND, "a stored film is missing")) &&
              device_render_join(into->render, &earlier, error);
    film_free(&earlier);
    return ok;
}

static bool store_film(const void *context, const film *copy, bool durable, kiln_error *error) {
    const seat_job *job = context;
    const begin_order *order = &job->order;
    uint32_t number = order->film + (copy->label.is_ragged != 0);
    bool ok = film_write(copy, path_of_film(job->root, &order->target.job, number).text, durable, error);
    if (ok && order->inherited_steps && !copy->label.is_ragged) {
        films_remove(job->root, &order->target.job, order->film);
    }
    berth_hand_over(job->berth);
    return ok;
}

static bool begin(seat_job *job, kiln_error *error) {
    scene_state *self = job->state;
    const begin_order *order = &job->order;
    tracing_clear(&self->film); /* An earlier call may have run short of memory. */
    if (!tracing_use_scene(job, &self->scene, error) ||
        !(self->film.render = device_render_begin(self->scene->scene, &order->view, error))) {
        return false;
    }
    self->film.saved = (checkpoint){.store = store_film, .context = job};
    tracing_label(&self->film, job, self->scene->scene, &order->view.render);
    return (!order->inherited_steps || inherit_films(job, &self->film, error)) &&
           (!order->joined_steps || join_round(job, &self->film, error));
}

static void extend_head(seat_job *job, uint32_t rows) {
    scene_state *self = job->state;
    picture_head_extend(&self->head, job, self->film.render, rows);
}

static bool lease(seat_job *job, step_span steps, kiln_error *error) {
    scene_state *self = job->state;
    const render_settings *render = &job->order.view.render;
    bool completes_film = span_list_steps(&self->film.traced.steps) + steps.end - steps.begin ==
                          (uint64_t)render->height * render->samples;
    self->film.stops = completes_film ? picture_head_stops(&job->order, steps) : (row_stops){0};
    self->film.on_stop = extend_head;
    bool is_first = steps.begin == 0 && job->rows.first_row == 0;
    if ((is_first && !make_data(job, error)) || !tracing_add(&self->film, job, steps, error)) {
        return false;
    }
    if (!job->is_cut) {
        seat_reach(job, (steps.end - steps.begin) * job->order.view.render.width);
    }
    if (!tracing_checkpoint_is_due(&self->film, job)) {
        return true;
    }
    seat_pass_turn(job);
    if (!finish_data(job, error)) {
        return error->code != ERROR_INVALID;
    }
    tracing_checkpoint(&self->film, job);
    return true;
}

static void preview(seat_job *job, uint32_t width) {
    scene_state *self = job->state;
    picture_head_close(&self->head);
    tracing_preview(&self->film, job, &job->order.view.render, width);
}

static bool store_picture(seat_job *job, device_render *source, kiln_error *error) {
    picture_head *head = &((scene_state *)job->state)->head;
    const render_settings *render = &job->order.view.render;
    picture image;
    job->stored_picture = head->job
                              ? picture_head_finish(head, source, error)
                              : device_render_resolve(source, render->width, &image, error) &&
                                    stored_results_put_color(job->root, &job->order.target, render, &image, error);
    return job->stored_picture;
}

static bool deliver(seat_job *job, bool is_only_seat, kiln_error *error) {
    tracing *own = &((scene_state *)job->state)->film;
    const render_settings *render = &job->order.view.render;
    uint64_t steps = span_list_steps(&own->traced.steps);
    bool finished = steps == (uint64_t)render->height * render->samples;
    bool makes_picture = is_only_seat && (finished || seat_stop_level(job) == STOP_NOW);
    tracing_settle(own);
    if (!finish_data(job, error)) {
        return false;
    }
    bool has_news = steps > own->saved.stored_steps || own->traced.label.is_ragged;
    bool keeps_film = has_news && (!makes_picture || (finished && job->order.target.durable));
    /* A finished film can be traced again, so it is synced only if it replaces a checkpoint. */
    bool durable = job->order.target.durable && (!makes_picture || own->saved.stored_steps);
    if (keeps_film && !checkpoint_begin(&own->saved, own->render, &own->traced, durable, error) && !makes_picture) {
        return false;
    }
    kiln_error ignored;
    bool ok = !makes_picture || store_picture(job, own->render, error);
    return (!keeps_film || checkpoint_await(&own->saved, makes_picture ? &ignored : error) || makes_picture) && ok;
}

static void settle(seat_job *job) {
    scene_state *self = job->state;
    background_await(&self->writer);
    picture_head_close(&self->head);
    tracing_settle(&self->film);
}

static void clear(seat_job *job) {
    scene_state *self = job->state;
    tracing_clear(&self->film);
    results_free(&self->data);
    loaded_scenes_release(&job->shop->scenes, self->scene);
}

const seat_work SCENE_SEAT = {sizeof(scene_state), begin, lease, preview, deliver, settle, clear};
