#include "daemon/children/tracing.h"

#include "core/base/integers.h"
#include "daemon/log.h"

wanted_scene tracing_wanted_scene(const begin_order *order) {
    return (wanted_scene){order->scene, order->scene_bytes, order->view.batch.changes_scene};
}

bool tracing_use_scene(seat_job *job, loaded_scene **scene, kiln_error *error) {
    workshop *shop = job->shop;
    const render_settings largest = view_largest_render(&job->order.view);
    const wanted_scene wanted = tracing_wanted_scene(&job->order);
    bool has_scene = *scene || loaded_scenes_has(&shop->scenes, &wanted);
    return seat_check_room(job, device_measure_render(shop->kind, &largest) + (has_scene ? 0 : wanted.bytes), error) &&
           (*scene || (*scene = loaded_scenes_use(&shop->scenes, &wanted, error)));
}

void tracing_label(tracing *self, const seat_job *job, const device_scene *scene, const render_settings *settings) {
    self->traced.label =
        (film_label){.width = settings->width, .height = settings->height, .unit = device_scene_film_unit(scene)};
    memcpy(self->traced.label.model, job->shop->info.model, sizeof self->traced.label.model);
    self->stops_early = render_stops_early(settings);
    self->checkpoint_wait = job->order.first_checkpoint;
    self->checkpoint_due = clock_steady() + self->checkpoint_wait;
}

bool tracing_inherit(tracing *self, const film *earlier, kiln_error *error) {
    self->saved.stored_steps = span_list_steps(&earlier->steps);
    span_list_free(&self->traced.rows);
    return span_list_add(&self->traced.rows, (step_span){0, earlier->label.height}, error) &&
           device_render_write(self->render, earlier, error) &&
           span_list_add_all(&self->traced.steps, &earlier->steps, error);
}

static bool trace_in_tiles(const tracing *self, seat_job *job, tile_work work, kiln_error *error) {
    uint32_t end = work.tile.first_row + work.tile.row_count;
    uint32_t most_rows = job->order.tile_rows && !self->stops_early ? job->order.tile_rows : end;
    for (; work.tile.first_row < end && !job->is_cut; work.tile.first_row += most_rows) {
        work.tile.row_count = (uint32_t)lesser(end - work.tile.first_row, most_rows);
        if (seat_await_turn(job) && !device_render_trace(self->render, &work, seat_observe_launch, job, error)) {
            return false;
        }
    }
    return true;
}

static bool trace_last_work(const tracing *self, seat_job *job, tile_work work, kiln_error *error) {
    for (const uint32_t *stop = self->stops.rows; stop < self->stops.rows + self->stops.count; stop++) {
        tile_work early = work;
        uint32_t rows_due = *stop > work.tile.first_row ? *stop - work.tile.first_row : 0;
        early.tile.row_count = (uint32_t)lesser(rows_due, work.tile.row_count);
        work.tile = (film_tile){work.tile.first_row + early.tile.row_count, work.tile.row_count - early.tile.row_count};
        if (!trace_in_tiles(self, job, early, error)) {
            return false;
        }
        if (!job->is_cut) {
            self->on_stop(job, *stop);
        }
    }
    return trace_in_tiles(self, job, work, error);
}

static bool note_rows(span_list *rows, film_tile tile, kiln_error *error) {
    span_list added = {0};
    bool ok = span_list_add_gaps(&added, rows, (uint64_t)tile.first_row + tile.row_count, error);
    for (size_t i = 0; ok && i < added.count; i++) {
        step_span gap = {greater(added.items[i].begin, tile.first_row),
                         lesser(added.items[i].end, (uint64_t)tile.first_row + tile.row_count)};
        ok = gap.begin >= gap.end || span_list_add(rows, gap, error);
    }
    span_list_free(&added);
    (void)span_list_tidy(rows);
    return ok;
}

bool tracing_add(tracing *self, seat_job *job, step_span steps, kiln_error *error) {
    bool has_color = passes_have(render_passes(&job->order.view.render), PASS_COLOR);
    const film_tile rows = job->rows.row_count ? job->rows : (film_tile){0, self->traced.label.height};
    if (!note_rows(&self->traced.rows, rows, error)) {
        return false;
    }
    for (step_span left = steps; has_color && left.begin < left.end;) {
        tile_work work = step_span_take(&left, rows.row_count);
        work.tile.first_row += rows.first_row;
        if (!(left.begin < left.end ? trace_in_tiles : trace_last_work)(self, job, work, error)) {
            return false;
        }
    }
    self->traced.label.is_ragged = job->is_cut;
    if (job->is_cut || steps.begin == steps.end) {
        return true;
    }
    return job->rows.row_count ? band_add_steps(&self->traced.steps, (film_band){rows, steps}, error)
                               : span_list_add(&self->traced.steps, steps, error);
}

bool tracing_checkpoint_is_due(tracing *self, const seat_job *job) {
    return job->order.target.durable && !job->is_cut && clock_steady() >= self->checkpoint_due &&
           checkpoint_poll(&self->saved);
}

void tracing_checkpoint(tracing *self, const seat_job *job) {
    seat_pass_turn(job);
    kiln_error error = self->saved.error;
    if (!checkpoint_begin(&self->saved, self->render, &self->traced, true, &error)) {
        seat_exit_if_broken(job, &error);
    }
    if (error.code) {
        log_line(LEVEL_WARNING, "job %s missed a checkpoint: %s", job->order.target.job.text, error.message);
    }
    self->checkpoint_wait = usec_min(2 * self->checkpoint_wait, job->order.checkpoint_interval);
    self->checkpoint_due = clock_steady() + self->checkpoint_wait;
}

void tracing_settle(tracing *self) {
    kiln_error ignored;
    (void)checkpoint_await(&self->saved, &ignored);
}

void tracing_preview(const tracing *self, const seat_job *job, const render_settings *settings, uint32_t width) {
    picture image;
    kiln_error error;
    bool ok =
        device_render_resolve(self->render, width, &image, &error) &&
        picture_write_preview(&image, settings, width, path_of_preview(job->root, &job->order.target.job).text, &error);
    seat_report_preview(job, ok ? NULL : &error);
}

void tracing_clear(tracing *self) {
    tracing_settle(self);
    device_render_free(self->render);
    film_free(&self->traced);
    *self = (tracing){0};
}
