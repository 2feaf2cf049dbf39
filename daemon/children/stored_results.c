#include "daemon/children/stored_results.h"

#include "core/base/integers.h"
#include "core/base/parallel.h"
#include "core/base/srgb.h"
#include "core/import/image.h"
#include "daemon/store/results.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
    STRETCH_BYTES = 2 << 20
};

static bool write_result(const char *root, const job_id *job, result_key key, const frame_results *results,
                         const render_settings *render, bool durable, kiln_error *error) {
    file_path path = path_of_result(root, job, key);
    if (key.content == CONTENT_PASS) {
        return results_write(results, render, key.pass, key.format, path.text, durable, error);
    }
    if (key.content == CONTENT_THUMBNAIL) {
        return results_write_preview(results, render, key.pass, key.width, path.text, error);
    }
    file_draft draft;
    const byte_sink sink = sink_of_draft(&draft);
    bool ok = file_draft_open(&draft, path.text, error) &&
              (key.content == CONTENT_FACTS ? results_encode_facts(results, render, key.frame, &sink, error)
                                            : results_encode_layers(results, &sink, error)) &&
              file_draft_commit(&draft, path.text, durable, error);
    file_draft_discard(&draft);
    return ok;
}

void stored_results_drop_made(const char *root, const job_id *job) {
    const result_key made[] = {RESULT_PNG, {.format = FORMAT_EXR}, {.content = CONTENT_LAYERS}};
    for (size_t i = 0; i < sizeof made / sizeof *made; i++) {
        unlink(path_of_result(root, job, made[i]).text);
    }
}

bool stored_results_put_color(const char *root, const picture_target *target, const render_settings *render,
                              const picture *image, kiln_error *error) {
    const frame_results results = {.pictures[PASS_COLOR] = *image};
    const result_key source = result_source(render, 0, PASS_COLOR);
    if (!passes_have(render_passes(render), PASS_COLOR)) {
        return true;
    }
    if (source.format == FORMAT_NPY) {
        stored_results_drop_made(root, &target->job);
    }
    return write_result(root, &target->job, source, &results, render, target->durable, error) &&
           (source.format != FORMAT_NPY || !target->with_png ||
            write_result(root, &target->job, RESULT_PNG, &results, render, target->durable, error)) &&
           (!target->durable || file_sync(path_join(root, "jobs").text, error));
}

bool stored_results_put_data(const char *root, const picture_target *target, const render_settings *render,
                             const frame_results *results, kiln_error *error) {
    bool ok = true;
    for (pass_kind pass = 0; ok && pass < PASS_COUNT; pass++) {
        ok = !passes_have(render_passes(render) & PASSES_OF_DATA, pass) ||
             write_result(root, &target->job, result_source(render, 0, pass), results, render, target->durable, error);
    }
    return ok && write_result(root, &target->job, (result_key){.content = CONTENT_FACTS}, results, render,
                              target->durable, error);
}

bool stored_results_make(const char *root, const convert_order *order, const frame_results *results,
                         const render_settings *render, kiln_error *error) {
    bool durable = order->target.durable && job_keeps_result(&order->view, order->key);
    return write_result(root, &order->target.job, order->key, results, render, durable, error);
}

/* ---- Reading them again ---- */

typedef struct {
    result_file file;
    uint8_t *out;
    atomic_bool failed;
    kiln_error *error; /* Written by the first thread to fail. */
} reading;

static void read_stretch(void *context, size_t index) {
    reading *work = context;
    size_t start = index * STRETCH_BYTES;
    result_file part = {work->file.fd, work->file.offset + start, lesser(STRETCH_BYTES, work->file.size - start)};
    kiln_error error;
    if (!result_file_read(&part, work->out + start, part.size, &error) && !atomic_exchange(&work->failed, true)) {
        *work->error = error;
    }
}

/* Most of the time goes into faults of the new pages, which threads can take side by side. */
static bool read_whole(result_file file, uint8_t *out, kiln_error *error) {
    reading work = {.file = file, .error = error};
    work.out = out;
    parallel_for((file.size + STRETCH_BYTES - 1) / STRETCH_BYTES, 0, read_stretch, &work);
    return !work.failed;
}

static bool read_stored(const char *root, const convert_order *order, result_key key, arena *memory, byte_span *out,
                        kiln_error *error) {
    result_file file;
    result_status status = results_open(root, &order->target.job, &order->view, key, &file, error);
    if (status != RESULT_OPENED) {
        return status != RESULT_REFUSED &&
               error_set(error, ERROR_CONFLICT, "the job ended before it had made %s", result_name_of(key).text);
    }
    uint8_t *bytes = arena_alloc(memory, file.size, 1);
    *out = (byte_span){bytes, file.size};
    bool ok = bytes ? read_whole(file, bytes, error) : error_no_memory(error);
    close(file.fd);
    return ok;
}

/* A PNG of data holds plain numbers, which the importer has taken for sRGB. */
static float decoded_value(const image_data *image, size_t index, bool is_code) {
    if (image->srgb) {
        return (float)(is_code ? image->srgb[index] / 255.0 : srgb_to_linear(image->srgb[index] / 255.0));
    }
    return is_code && image->was_srgb ? (float)srgb_from_linear(image->linear[index]) : image->linear[index];
}

static void decode_pixel(const image_data *image, size_t pixel, pass_kind pass, const picture *shape, void *out) {
    float *floats = (float *)out + pixel * shape->channels;
    bool is_png = image->srgb || image->was_srgb;
    float alpha = image->srgb ? (float)image->srgb[4 * pixel + 3] / 255 : image->linear[4 * pixel + 3];
    float first = decoded_value(image, 4 * pixel, true);
    if (shape->type == PIXEL_INT32) {
        ((int32_t *)out)[pixel] = (int32_t)lroundf(is_png ? first * UINT16_MAX : first);
    } else if (pass == PASS_DEPTH) {
        *floats = first > 0 ? first : INFINITY;
    }
    for (size_t i = 0; shape->channels > 1 && i < shape->channels; i++) {
        float value = i < 3 ? decoded_value(image, 4 * pixel + i, pass == PASS_NORMAL) * alpha : alpha;
        floats[i] = pass == PASS_NORMAL && is_png ? 2 * value - 1 : value;
    }
}

/* Good enough for a thumbnail. A PNG of the colour has been tone-mapped, so `render` is made to leave it alone. */
static bool decode(byte_span file, pass_kind pass, render_settings *render, arena *memory, picture *out,
                   kiln_error *error) {
    image_data image;
    if (!image_import(file, memory, &image, error)) {
        return false;
    }
    if (render->formats[pass] != FORMAT_EXR) {
        render->tonemap = TONEMAP_NONE;
        render->exposure = 0;
    }
    render->width = image.width;
    render->height = image.height;
    *out = results_shape(render, pass);
    void *pixels = arena_alloc(memory, picture_bytes(out), 1);
    for (size_t i = 0; pixels && i < (size_t)image.width * image.height; i++) {
        decode_pixel(&image, i, pass, out, pixels);
    }
    out->pixels = pixels;
    return pixels || error_no_memory(error);
}

static bool read_settings(const char *root, const convert_order *order, arena *memory, render_settings *out,
                          kiln_error *error) {
    const result_key key = {.frame = order->key.frame, .content = CONTENT_SETTINGS};
    byte_span file = {0};
    if (job_is_shelved(&order->view) && !read_stored(root, order, key, memory, &file, error)) {
        return false;
    }
    *out = file.size == sizeof *out ? *(const render_settings *)file.data : order->view.render;
    return true;
}

bool stored_results_convert(const char *root, const convert_order *order, kiln_error *error) {
    const result_key *key = &order->key;
    arena memory = {0};
    frame_results results = {0};
    render_settings render;
    uint32_t passes = key->content == CONTENT_LAYERS ? render_passes(&order->view.render) : 1u << key->pass;
    bool ok = read_settings(root, order, &memory, &render, error);
    for (pass_kind pass = 0; ok && pass < PASS_COUNT; pass++) {
        byte_span file = {0};
        ok = !passes_have(passes, pass) ||
             (read_stored(root, order, result_source(&render, key->frame, pass), &memory, &file, error) &&
              (render.formats[pass] == FORMAT_NPY
                   ? picture_view_npy(file, &results.pictures[pass], error)
                   : decode(file, pass, &render, &memory, &results.pictures[pass], error)));
    }
    ok = ok && stored_results_make(root, order, &results, &render, error);
    arena_free(&memory);
    return ok;
}
