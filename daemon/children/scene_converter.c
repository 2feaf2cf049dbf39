/* A converter's work on the frames of a scene. */
#include "core/accel/bvh_file.h"
#include "core/base/background.h"
#include "core/batch/stock.h"
#include "core/denoise/denoise.h"
#include "core/flatten/flatten.h"
#include "daemon/children/converter.h"
#include "daemon/children/films.h"
#include "daemon/children/stored_results.h"
#include "daemon/store/folder.h"

#include <stdlib.h>

static bool import(const char *root, const convert_order *order, job_document *document, const char *folder,
                   error_list *warnings, kiln_error *error) {
    document_add_doubts(document, warnings);
    if (document->frames.changes_scene) {
        return stock_import(document, path_join(root, "files").text, folder, order->with_bvh, warnings, error);
    }
    file_path scene = path_join(folder, "scene");
    return flatten_scene(document, path_join(root, "files").text, scene.text, warnings, error) &&
           (!order->with_bvh || bvh_file_build(scene.text, path_join(folder, "bvh").text, error));
}

/* A finished job keeps its films as one, to render on from, which is written while the picture is made. If it cannot
 * be, or the job was cut short or is very large, it keeps them apart. */
typedef struct {
    const film *total;
    file_path path;
    bool is_written;
    background writer;
} joined_film;

static void write_joined(void *context) {
    joined_film *self = context;
    kiln_error ignored;
    self->is_written = film_write(self->total, self->path.text, true, &ignored);
}

static bool paint_from_films(const char *root, const convert_order *order, const job_view *view, kiln_error *error) {
    const render_settings *render = &view->render;
    const job_id *job = &order->target.job;
    bool keeps_films = order->steps && order->target.durable;
    film total = {.label = {.width = render->width, .height = render->height},
                  .bytes_to_hold = keeps_films ? films_most_apart(render->width, render->height) : UINT64_MAX};
    uint32_t number = 0;
    bool ok = order->steps ? films_inherit(root, job, order->steps, &total, &number, error)
                           : films_gather(root, job, FILMS_TO_LOOK_AT, &total, &number, error);
    joined_film joined = {.total = &total, .path = path_of_film(root, job, number)};
    if (ok && keeps_films && total.pixels) {
        background_start(&joined.writer, write_joined, &joined);
    }
    float *pixels = ok ? film_resolve(&total, render_channels(render), error) : NULL;
    picture image = {render->width, render->height, render_channels(render), pixels, PIXEL_FLOAT32};
    ok = pixels &&
         (!order->denoises || denoise_picture(path_in_scene(root, &order->scene, "scene").text, view, pixels, error));
    if (order->task == CONVERT_PREVIEW) {
        ok = ok && picture_write_preview(&image, render, order->preview_width, path_of_preview(root, job).text, error);
    } else {
        ok = ok && stored_results_put_color(root, &order->target, render, &image, error);
    }
    background_await(&joined.writer);
    if (joined.is_written || (ok && order->task == CONVERT_MERGE && !order->target.durable)) {
        films_remove(root, job, number);
    }
    free(pixels);
    film_free(&total);
    return ok;
}

static bool paint(const char *root, const convert_order *order, kiln_error *error) {
    return order->task == CONVERT_RESULT || order->from_npy ? stored_results_convert(root, order, error)
                                                            : paint_from_films(root, order, &order->view, error);
}

const converter_work SCENE_CONVERTER = {import, paint};
