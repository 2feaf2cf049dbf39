/* A converter's work on expression jobs. A picture that was never stored is painted here, on the CPU. */
#include "daemon/children/parent.h"
#include "daemon/children/stored_results.h"
#include "daemon/formulas/easel.h"
#include "daemon/formulas/kinds.h"
#include "daemon/formulas/parts.h"
#include "daemon/store/folder.h"

#include <unistd.h>

static bool import(const char *root, const convert_order *order, job_document *document, const char *folder,
                   error_list *warnings, kiln_error *error) {
    (void)order;
    return formula_images_import(document, path_join(root, "files").text, folder, warnings, error);
}

/* Writes the result or the preview that the order asks for. */
static bool answer(const char *root, const convert_order *order, const picture *image, kiln_error *error) {
    const frame_results results = {.pictures[PASS_COLOR] = *image};
    return stored_results_make(root, order, &results, &order->view.render, error);
}

/* A job that has ended does not hold its images in the cache, so they may have to be decoded again. */
static bool map_images(const char *root, const convert_order *order, job_document *document, mapped_canvas *out,
                       kiln_error *error) {
    if (formula_images_map(path_in_scene(root, &order->scene, "").text, &order->view, out, error)) {
        return true;
    }
    formula_images_unmap(out);
    file_path folder = path_in_job(root, &order->target.job, "images.tmp");
    error_list warnings = {0};
    bool ok = folder_make(folder.text, error) && import(root, order, document, folder.text, &warnings, error) &&
              formula_images_map(folder.text, &order->view, out, error);
    folder_remove(folder.text);
    return ok;
}

typedef struct {
    double limit_seconds; /* 0 for none. */
    double seconds, reported_seconds;
    bool ran_out;
} paint_meter;

/* It reports each second, so that a converter that is killed has been paid for. */
static bool observe_painting(void *context, const launch_report *launch) {
    paint_meter *meter = context;
    meter->seconds += launch->milliseconds / 1e3;
    meter->ran_out = !launch->is_last && meter->limit_seconds > 0 && meter->seconds >= meter->limit_seconds;
    double unreported = meter->seconds - meter->reported_seconds;
    if (launch->is_last || meter->ran_out || unreported >= 1) {
        parent_send(&(message){.kind = REPORT_PROGRESS, .progress = {.device_seconds = unreported}});
        meter->reported_seconds = meter->seconds;
    }
    return !meter->ran_out;
}

static bool check_in_time(const paint_meter *meter, kiln_error *error) {
    return !meter->ran_out ||
           error_set(error, ERROR_FORBIDDEN,
                     "the token allows a job %g seconds, and this picture takes longer on the server's CPU; send its "
                     "formula as a job of its own",
                     meter->limit_seconds);
}

static bool paint_formula(const char *root, const convert_order *order, uint32_t number, kiln_error *error) {
    easel tools = {0};
    device_info info;
    job_document *document = order->view.formulas.is_population
                                 ? recipe_load_formula(root, &order->source, number, error)
                                 : recipe_load(root, &order->source, error);
    bool ok =
        document && map_images(root, order, document, &tools.images, error) && easel_compile(&tools, document, error);
    document_free(document);
    device *cpu = ok ? device_open(DEVICE_CPU, &info, error) : NULL;
    tools.canvas = cpu ? device_canvas_begin(cpu, &tools.images.spec, error) : NULL;
    paint_meter meter = {.limit_seconds = order->max_seconds};
    const paint_order all = {.tape = tools.formulas.tapes,
                             .rows = {0, order->view.render.height},
                             .observe = observe_painting,
                             .context = &meter};
    sheet rows = {.label.step_count = order->view.render.height};
    picture image;
    ok = tools.canvas && easel_paint_picture(&tools, &order->view, &all, &rows, &image, error) &&
         check_in_time(&meter, error) && answer(root, order, &image, error);
    sheet_free(&rows);
    easel_free(&tools);
    if (cpu) {
        device_close(cpu);
    }
    return ok;
}

/* The rows that the sheet lacks are black, and a sheet that has none is one channel of them. */
static bool view_rows(const job_view *view, sheet *rows, picture *out, kiln_error *error) {
    size_t channel_bytes = view->render.width * precision_bytes(view->formulas.precision);
    size_t row_bytes = rows->label.step_bytes ? rows->label.step_bytes : channel_bytes;
    const void *pixels = sheet_claim(rows, (step_span){0}, row_bytes, error);
    *out = formula_picture(view, (uint32_t)(row_bytes / channel_bytes), pixels);
    return pixels != NULL;
}

static bool answer_black(const char *root, const convert_order *order, kiln_error *error) {
    sheet none = {.label.step_count = order->view.render.height};
    picture image;
    bool ok = view_rows(&order->view, &none, &image, error) && answer(root, order, &image, error);
    sheet_free(&none);
    return ok;
}

static bool gather(const char *root, const convert_order *order, sheet *out, kiln_error *error) {
    *out = parts_blank_sheet(&order->view);
    return parts_gather(root, &order->target.job, parts_kind_of(&order->view),
                        order->steps ? PARTS_TO_BUILD_ON : PARTS_TO_SHOW, out, error) &&
           (!order->steps || parts_check_count(out, order->steps, error));
}

static bool has_result(const char *root, const convert_order *order, result_key key) {
    return access(path_of_result(root, &order->target.job, key).text, F_OK) == 0;
}

static bool paint_single(const char *root, const convert_order *order, kiln_error *error) {
    if (order->task != CONVERT_MERGE && has_result(root, order, RESULT_NPY)) {
        return stored_results_convert(root, order, error);
    }
    if (order->task != CONVERT_MERGE && has_result(root, order, RESULT_PNG)) {
        return paint_formula(root, order, 0, error);
    }
    sheet rows;
    picture image;
    bool ok = gather(root, order, &rows, error) && view_rows(&order->view, &rows, &image, error) &&
              (order->task == CONVERT_MERGE ? parts_replace_rows(root, &order->target, &order->view, &image, error)
                                            : answer(root, order, &image, error));
    sheet_free(&rows);
    return ok;
}

/* The parts are the scores, so a merge only checks them. */
static bool paint_scored(const char *root, const convert_order *order, kiln_error *error) {
    if (order->task == CONVERT_RESULT) {
        return paint_formula(root, order, order->key.frame, error);
    }
    sheet scores;
    bool ok = gather(root, order, &scores, error);
    if (ok && order->task == CONVERT_PREVIEW) {
        ok = scores.has ? paint_formula(root, order, formula_best(&scores), error) : answer_black(root, order, error);
    }
    sheet_free(&scores);
    return ok;
}

static bool paint_population(const char *root, const convert_order *order, kiln_error *error) {
    return order->task == CONVERT_RESULT || order->from_npy ? stored_results_convert(root, order, error)
                                                            : answer_black(root, order, error);
}

const converter_work FORMULA_CONVERTER = {import, paint_single};
const converter_work SCORES_CONVERTER = {import, paint_scored};
const converter_work POPULATION_CONVERTER = {import, paint_population};
