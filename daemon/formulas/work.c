/* What the engine must know of expression jobs. A path is one pixel of one formula. */
#include "core/formulas/images.h"
#include "daemon/formulas/kinds.h"
#include "daemon/formulas/parts.h"

#define LEAST_COST 625.0 /* Below it, a pixel's time is that of storing or comparing it. */

enum {
    PNG_BYTES_PER_PIXEL = 3,
    HEADER_BYTES = 1024, /* Of a frame's files. */
};

static uint32_t pixels_of(const job_view *view) {
    return view->render.width * view->render.height;
}

static work_line line_of(const job_view *view, uint32_t step_paths, uint32_t steps) {
    uint32_t cost = view->formulas.mean_cost;
    return (work_line){.width = step_paths,
                       .height = 1,
                       .samples = steps,
                       .first_lease_scale = cost ? COST_WORTH_A_PATH / fmax(cost, LEAST_COST) : 0};
}

static work_line line_of_rows(const job_record *record) {
    return line_of(&record->view, record->view.render.width, record->view.render.height);
}

static work_line line_of_scores(const job_record *record) {
    return line_of(&record->view, pixels_of(&record->view), record->view.formulas.count);
}

static work_line line_of_frames(const job_record *record) {
    work_line line = line_of(&record->view, pixels_of(&record->view), 1);
    line.frames = record->view.formulas.count;
    return line;
}

static uint64_t bytes_of_pictures(const job_record *record) {
    const job_view *view = &record->view;
    if (view->render.formats[PASS_COLOR] != FORMAT_NPY) {
        return result_stored_bytes(view) * view->formulas.count;
    }
    uint64_t pixel_bytes = 3 * precision_bytes(view->formulas.precision) + PNG_BYTES_PER_PIXEL;
    return (pixels_of(view) * pixel_bytes + HEADER_BYTES) * view->formulas.count;
}

static uint64_t bytes_of_scores(const job_record *record) {
    return record->view.formulas.count * sizeof(double);
}

static uint64_t render_bytes(device_kind kind, const job_view *view) {
    (void)kind; /* A canvas is laid out alike on every device. */
    const canvas_spec bare = {
        .width = view->render.width, .height = view->render.height, .precision = view->formulas.precision};
    return device_measure_canvas(&bare);
}

static bool measure_images(device_kind kind, const char *folder, const job_view *view, uint64_t *bytes,
                           kiln_error *error) {
    mapped_canvas images;
    bool ok = formula_images_describe(folder, view, &images, error);
    if (ok) {
        uint64_t all = device_measure_canvas(&images.spec), bare = render_bytes(kind, view);
        *bytes = all > bare ? all - bare : 0;
    }
    return ok;
}

static bool imports(const job_view *view) {
    return view->formulas.has_images;
}

static bool survey_parts(const char *root, const job_record *record, films_purpose purpose, stored_work *out,
                         kiln_error *error) {
    (void)purpose;
    sheet total = parts_blank_sheet(&record->view);
    bool ok = parts_gather(root, &record->shown.id, parts_kind_of(&record->view), PARTS_TO_COUNT, &total, error) &&
              sheet_list_steps(&total, &out->steps, error);
    out->next_number = out->steps.count > 0;
    memcpy(out->model, total.label.model, sizeof out->model);
    sheet_free(&total);
    return ok;
}

#define ON_A_CANVAS .render_bytes = render_bytes, .measure_scene = measure_images, .imports = imports

const job_work FORMULA_WORK = {ON_A_CANVAS, .line = line_of_rows, .expected_bytes = bytes_of_pictures,
                               .survey = survey_parts};
const job_work SCORES_WORK = {ON_A_CANVAS, .line = line_of_scores, .expected_bytes = bytes_of_scores,
                              .survey = survey_parts};
const job_work POPULATION_WORK = {ON_A_CANVAS, .line = line_of_frames, .expected_bytes = bytes_of_pictures,
                                  .survey = shelved_survey};
