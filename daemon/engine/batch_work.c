/* A batch of frames of a scene, which its seats put on its shelf. */
#include "core/batch/stock.h"
#include "daemon/engine/work.h"

static work_line line(const job_record *record) {
    work_line one = SCENE_WORK.line(record);
    return (work_line){one.width, one.height, one.samples, .frames = record->shown.frames,
                       .first_lease_scale = one.first_lease_scale};
}

static uint64_t expected_bytes(const job_record *record) {
    const job_view *view = &record->view;
    double frames = (double)view->batch.pixels / view->render.width / view->render.height;
    return (uint64_t)(frames * (double)result_stored_bytes(view));
}

static uint64_t render_bytes(device_kind kind, const job_view *view) {
    const render_settings largest = view_largest_render(view);
    return device_measure_render(kind, &largest);
}

static bool measure_scene(device_kind kind, const char *folder, const job_view *view, uint64_t *bytes,
                          kiln_error *error) {
    if (!view->batch.changes_scene) {
        return SCENE_WORK.measure_scene(kind, folder, view, bytes, error);
    }
    stock_size size = {0};
    bool ok = stock_measure(folder, &size, error);
    *bytes = size.least_bytes;
    return ok;
}

static uint64_t useful_bytes(const char *folder, const job_view *view) {
    stock_size size = {0};
    kiln_error ignored;
    return view->batch.changes_scene && stock_measure(folder, &size, &ignored) ? size.whole_bytes : 0;
}

const job_work BATCH_WORK = {.line = line,
                             .expected_bytes = expected_bytes,
                             .render_bytes = render_bytes,
                             .measure_scene = measure_scene,
                             .useful_bytes = useful_bytes,
                             .survey = shelved_survey};
