/* A single frame of a scene: its seats leave films, which add up. */
#include "core/base/integers.h"
#include "daemon/engine/work.h"

enum {
    MOST_UNBANDED_PIXELS = 1 << 21
};

static work_line line(const job_record *record) {
    bool has_color = passes_have(render_passes(&record->view.render), PASS_COLOR);
    return (work_line){.width = record->shown.width,
                       .height = record->shown.height,
                       .samples = record->shown.samples,
                       .first_lease_scale = has_color ? 1 : record->shown.samples,
                       .is_solo = record->view.render.seconds > 0,
                       .has_rounds = record->view.render.noise > 0,
                       .is_banded = has_color && !render_stops_early(&record->view.render) &&
                                    (uint64_t)record->shown.width * record->shown.height > MOST_UNBANDED_PIXELS};
}

static uint64_t expected_bytes(const job_record *record) {
    uint64_t pixels = (uint64_t)record->shown.width * record->shown.height;
    size_t film_bytes = sizeof(film_pixel) + (record->view.render.noise > 0 ? sizeof(noise_pixel) : 0);
    uint64_t kept = greater(pixels * film_bytes, films_most_apart(record->shown.width, record->shown.height));
    return result_stored_bytes(&record->view) + (record->transient ? 0 : kept);
}

static uint64_t render_bytes(device_kind kind, const job_view *view) {
    return device_measure_render(kind, &view->render);
}

static bool measure_scene(device_kind kind, const char *folder, const job_view *view, uint64_t *bytes,
                          kiln_error *error) {
    (void)view;
    return device_measure_scene(kind, path_join(folder, "scene").text, path_join(folder, "bvh").text, bytes, error);
}

static bool survey(const char *root, const job_record *record, films_purpose purpose, stored_work *out,
                   kiln_error *error) {
    film total = {.label = {.width = record->shown.width, .height = record->shown.height}};
    bool ok = films_gather(root, &record->shown.id, purpose, &total, &out->next_number, error);
    uint64_t decided_steps = (uint64_t)total.label.course.round_start * total.label.height;
    if (ok && purpose == FILMS_TO_RENDER_ON && span_list_first_gap(&total.steps) < decided_steps) {
        /* A film of earlier rounds is lost, and nothing tells any more which pixels those traced. */
        films_remove(root, &record->shown.id, UINT32_MAX);
        span_list_free(&total.steps);
        total = (film){0};
    }
    out->steps = total.steps;
    memcpy(out->model, total.label.model, sizeof out->model);
    return ok;
}

const job_work SCENE_WORK = {.line = line,
                             .expected_bytes = expected_bytes,
                             .render_bytes = render_bytes,
                             .measure_scene = measure_scene,
                             .survey = survey,
                             .renders_on = true};
