/* A converter does one piece of CPU work on a job's files and exits, so whatever a bad file does, it fails one job. */
#include "core/accel/bvh_file.h"
#include "core/base/parallel.h"
#include "core/denoise/denoise.h"
#include "core/flatten/flatten.h"
#include "core/flatten/model_info.h"
#include "core/import/archive.h"
#include "daemon/children/films.h"
#include "daemon/children/parent.h"
#include "daemon/children/roles.h"
#include "daemon/store/folder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static void lower_limit(int resource, rlim_t most) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur > most) {
        limit.rlim_cur = most;
        (void)setrlimit(resource, &limit);
    }
}

/* If memory runs out all the same, the kernel ends it before the daemon. */
static void limit_memory(uint64_t bytes) {
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* Their shadow memory alone is past any limit. */
    lower_limit(RLIMIT_DATA, bytes);
#else
    (void)bytes;
#endif
    lower_limit(RLIMIT_CORE, 0);
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        (void)fputs("1000", score);
        (void)fclose(score);
    }
}

static bool import_scene(const char *root, const convert_order *order, kiln_error *error) {
    file_path scene = path_in_scene(root, &order->scene, "scene");
    error_list warnings = {0};
    job_document *document = recipe_load(root, &order->source, error);
    bool ok = document && folder_make(path_in_scene(root, &order->scene, "").text, error) &&
              flatten_scene(document, path_join(root, "files").text, scene.text, &warnings, error);
    document_free(document);
    byte_span warning_bytes = {(const uint8_t *)warnings.items, warnings.count * sizeof *warnings.items};
    return ok &&
           (!order->with_bvh || bvh_file_build(scene.text, path_in_scene(root, &order->scene, "bvh").text, error)) &&
           file_write(path_in_scene(root, &order->scene, "warnings").text, &warning_bytes, 1, false, error);
}

/* A finished job keeps its films as one, to render on from. If that cannot be written, or the job was cut short,
 * it keeps them apart. */
static void join_films(const char *root, const convert_order *order, const film *total, uint32_t number) {
    const picture_target *target = &order->target;
    kiln_error ignored;
    if (!target->durable ||
        (order->steps && film_write(total, path_of_film(root, &target->job, number).text, true, &ignored))) {
        films_remove(root, &target->job, number);
    }
}

static bool paint_from_films(const char *root, const convert_order *order, const job_view *view, kiln_error *error) {
    const render_settings *render = &view->render;
    const job_id *job = &order->target.job;
    film total = {.label = {.width = render->width, .height = render->height}};
    uint32_t number = 0;
    bool ok = order->steps
                  ? films_inherit(root, job, order->steps, &total, &number, error)
                  : film_allocate(&total, error) && films_gather(root, job, FILMS_TO_LOOK_AT, &total, &number, error);
    float *pixels = ok ? film_resolve(&total, render_channels(render), error) : NULL;
    picture image = {render->width, render->height, render_channels(render), pixels, PIXEL_FLOAT32};
    ok = pixels &&
         (!order->denoises || denoise_picture(path_in_scene(root, &order->scene, "scene").text, view, pixels, error));
    if (order->task == CONVERT_PREVIEW) {
        ok = ok && picture_write_preview(&image, render, order->preview_width, path_of_preview(root, job).text, error);
    } else if ((ok = ok && picture_store(root, &order->target, render, pixels, error))) {
        join_films(root, order, &total, number);
    }
    free(pixels);
    film_free(&total);
    return ok;
}

static bool paint_from_npy(const char *root, const convert_order *order, const render_settings *render,
                           kiln_error *error) {
    const job_id *job = &order->target.job;
    byte_span file = {0};
    picture image;
    bool ok = file_map(path_of_result(root, job, RESULT_NPY).text, &file, error) &&
              picture_view_npy(file, &image, error) &&
              (order->task == CONVERT_PREVIEW
                   ? picture_write_preview(&image, render, order->preview_width, path_of_preview(root, job).text, error)
                   : picture_write_png(&image, render, path_of_result(root, job, RESULT_PNG).text,
                                       order->target.durable, error));
    file_unmap(&file);
    return ok;
}

static bool paint(const char *root, const convert_order *order, kiln_error *error) {
    job_document *document = recipe_load(root, &order->source, error);
    if (!document) {
        return false;
    }
    job_view view = document->view;
    document_free(document);
    return order->task == CONVERT_PNG || order->from_npy ? paint_from_npy(root, order, &view.render, error)
                                                         : paint_from_films(root, order, &view, error);
}

static bool send_name(void *context, const char *name, kiln_error *error) {
    (void)context;
    (void)error;
    parent_send_piece(true, name, strlen(name));
    return true;
}

static bool send_contents(void *context, const void *data, size_t size, kiln_error *error) {
    (void)context;
    (void)error;
    parent_send_piece(false, data, size);
    return true;
}

static bool describe_model(byte_span file, kiln_error *error) {
    char *text = model_info(file, error);
    bool ok = text && send_contents(NULL, text, strlen(text), error);
    free(text);
    return ok;
}

static bool read_for_request(const char *root, const convert_order *order, kiln_error *error) {
    byte_span file = {0};
    bool ok = file_map(path_of_file(root, &order->file).text, &file, error) &&
              (order->task == CONVERT_UNPACK ? archive_unpack(file, &(file_sink){send_name, send_contents, NULL}, error)
                                             : describe_model(file, error));
    file_unmap(&file);
    return ok;
}

static bool convert(const char *root, const convert_order *order, kiln_error *error) {
    switch (order->task) {
    case CONVERT_IMPORT:
        return import_scene(root, order, error);
    case CONVERT_UNPACK:
    case CONVERT_DESCRIBE:
        return read_for_request(root, order, error);
    default:
        return paint(root, order, error);
    }
}

int converter_run(const char *root) {
    message received;
    if (!parent_receive(&received)) {
        return 1;
    }
    const convert_order *order = &received.convert;
    limit_memory(order->memory_bytes);
    parallel_limit_cores(order->threads);
    message report = {0};
    report.kind = convert(root, order, &report.error) ? REPORT_DONE : REPORT_FAILED;
    if (report.kind == REPORT_FAILED && errno == ENOMEM) {
        report.error.code = ERROR_NO_MEMORY; /* A library may blame its input for an allocation that failed. */
    }
    parent_send(&report);
    return 0;
}
