/* The folder has a file "list" with the size of each image, and a file "N" with the planes of each. */
#include "core/formulas/images.h"

#include "core/base/sections.h"
#include "core/formulas/raster.h"

#include <stdio.h>
#include <stdlib.h>

#define LIST_FORMAT UINT64_C(0x31304c504e4c494b)   /* "KILNPL01" */
#define PLANES_FORMAT UINT64_C(0x313050504e4c494b) /* "KILNPP01" */

typedef struct {
    char text[PATH_MAX];
} planes_path;

static planes_path path_of(const char *folder, const char *name) {
    planes_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

static planes_path path_of_planes(const char *folder, size_t index) {
    char name[24];
    (void)snprintf(name, sizeof name, "%zu", index);
    return path_of(folder, name);
}

bool formula_image_measure(byte_span file, image_size *out, kiln_error *error) {
    arena memory = {0};
    raster image;
    bool ok = raster_open(file, &memory, &image, error);
    if (ok) {
        *out = (image_size){image.width, image.height, raster_channels(&image)};
    }
    arena_free(&memory);
    return ok;
}

static double in_proportion(uint32_t side, uint32_t given, uint32_t original) {
    return fmax(round((double)side * given / original), 1);
}

bool formula_job_fit(job_document *document, const document_file *file, image_size size, kiln_error *error) {
    const formula_spec *spec = &document->formulas;
    render_settings *render = &document->view.render;
    double width = spec->has_width ? render->width : size.width;
    double height = spec->has_height ? render->height : size.height;
    if (document->view.formulas.is_scored && (width != size.width || height != size.height)) {
        error_set(error, ERROR_INVALID,
                  "the target is %u x %u pixels, and is never resized; leave the width and height out, or scale the "
                  "target to %.0f x %.0f",
                  size.width, size.height, width, height);
        return error_locate(error, "/render/%s", width != size.width ? "width" : "height");
    }
    if (spec->has_width && !spec->has_height) {
        height = in_proportion(size.height, render->width, size.width);
    } else if (spec->has_height && !spec->has_width) {
        width = in_proportion(size.width, render->height, size.height);
    }
    if (fmax(width, height) > LIMIT_IMAGE_SIDE || width * height > LIMIT_IMAGE_PIXELS) {
        error_set(error, ERROR_TOO_LARGE,
                  "it would make the job %.0f x %.0f pixels, and the limit is %d on a side and %d in all", width,
                  height, LIMIT_IMAGE_SIDE, LIMIT_IMAGE_PIXELS);
        return document_file_blame(file, error);
    }
    render->width = (uint32_t)width;
    render->height = (uint32_t)height;
    return true;
}

/* ---- Importing ---- */

typedef struct {
    const job_document *document;
    const char *folder;
    error_list *warnings;
    formula_image list[LIMIT_FORMULA_INPUTS + 1]; /* Without their planes. */
} image_import_job;

/* Returns whether all values are finite. */
static bool fill_planes(const raster *source, uint32_t channels, expr_precision precision, void *planes) {
    bool finite = true;
    size_t at = 0;
    for (uint32_t channel = 0; channel < channels; channel++) {
        for (uint32_t y = 0; y < source->height; y++) {
            for (uint32_t x = 0; x < source->width; x++, at++) {
                double value = raster_value(source, x, y, channel);
                if (precision == EXPR_DOUBLE) {
                    ((double *)planes)[at] = value;
                } else {
                    value = ((float *)planes)[at] = (float)value;
                }
                finite &= isfinite(value) != 0;
            }
        }
    }
    return finite;
}

static void warn_of_alpha(error_list *warnings) {
    kiln_error *warning = error_list_add(warnings);
    error_set(warning, ERROR_INVALID,
              "the target is partly transparent, and scores ignore alpha: hidden colours count like any other");
    error_locate(warning, "/target");
}

static bool store_planes(image_import_job *job, size_t index, const raster *source, kiln_error *error) {
    expr_precision precision = job->document->view.formulas.precision;
    bool is_target = index == job->document->formulas.input_count;
    formula_image *image = &job->list[index];
    *image = (formula_image){.width = source->width, .height = source->height, .channels = raster_channels(source)};
    if (is_target && image->channels == 4) {
        warn_of_alpha(job->warnings);
        image->channels = 3;
    }
    size_t bytes = planes_bytes(image, precision);
    void *planes = malloc(bytes);
    if (!planes) {
        return error_no_memory(error);
    }
    bool ok = fill_planes(source, image->channels, precision, planes) || !is_target ||
              error_set(error, ERROR_INVALID,
                        "the target holds NaN or infinity in this precision, so no formula could have a score");
    ok = ok && sections_write(path_of_planes(job->folder, index).text, PLANES_FORMAT, &(byte_span){planes, bytes}, 1,
                              false, error);
    free(planes);
    return ok;
}

static bool import_image(image_import_job *job, size_t index, const document_file *named, const char *files_folder,
                         kiln_error *error) {
    arena memory = {0};
    byte_span mapped = {0};
    raster source;
    bool ok = (named->embedded.data || file_map(path_of(files_folder, named->sha256.hex).text, &mapped, error)) &&
              raster_open(named->embedded.data ? named->embedded : mapped, &memory, &source, error) &&
              store_planes(job, index, &source, error);
    file_unmap(&mapped);
    arena_free(&memory);
    return ok || document_file_blame(named, error);
}

bool formula_images_import(const job_document *document, const char *files_folder, const char *folder,
                           error_list *warnings, kiln_error *error) {
    const formula_spec *spec = &document->formulas;
    image_import_job job = {.document = document, .folder = folder, .warnings = warnings};
    size_t count = spec->input_count + document->view.formulas.is_scored;
    for (size_t i = 0; i < count; i++) {
        uint32_t file = i < spec->input_count ? spec->input_files[i] : spec->target_file;
        if (!import_image(&job, i, &document->files[file], files_folder, error)) {
            return false;
        }
    }
    return sections_write(path_of(folder, "list").text, LIST_FORMAT, &SPAN_OF(job.list, count), 1, false, error);
}

/* ---- Mapping ---- */

static bool refuse_damaged(kiln_error *error) {
    return error_set(error, ERROR_NOT_FOUND, "a decoded image is damaged");
}

static bool read_list(const char *folder, mapped_canvas *out, size_t *count, kiln_error *error) {
    byte_span file, list;
    if (!sections_map(path_of(folder, "list").text, LIST_FORMAT, &file, &list, 1, error)) {
        return false;
    }
    *count = list.size / sizeof *out->images;
    bool ok = (*count > 0 && list.size <= sizeof out->images) || refuse_damaged(error);
    if (ok) {
        memcpy(out->images, list.data, list.size);
    }
    file_unmap(&file);
    return ok;
}

bool formula_images_describe(const char *folder, const job_view *view, mapped_canvas *out, kiln_error *error) {
    const render_settings *render = &view->render;
    *out = (mapped_canvas){.spec = {.width = render->width,
                                    .height = render->height,
                                    .seed = render->seed,
                                    .precision = view->formulas.precision,
                                    .inputs = out->images}};
    size_t count = 0;
    if (view->formulas.has_images && !read_list(folder, out, &count, error)) {
        return false;
    }
    out->spec.input_count = (uint32_t)count - view->formulas.is_scored;
    const formula_image *target = out->spec.target = view->formulas.is_scored ? &out->images[count - 1] : NULL;
    return !target || (target->width == render->width && target->height == render->height) ||
           error_set(error, ERROR_INVALID, "the target is not of the job's size");
}

bool formula_images_map(const char *folder, const job_view *view, mapped_canvas *out, kiln_error *error) {
    if (!formula_images_describe(folder, view, out, error)) {
        return false;
    }
    for (size_t i = 0; i < out->spec.input_count + view->formulas.is_scored; i++) {
        byte_span planes;
        if (!sections_map(path_of_planes(folder, i).text, PLANES_FORMAT, &out->files[i], &planes, 1, error)) {
            return false;
        }
        if (planes.size != planes_bytes(&out->images[i], out->spec.precision)) {
            return refuse_damaged(error);
        }
        out->images[i].planes = planes.data;
    }
    return true;
}

void formula_images_unmap(mapped_canvas *mapped) {
    for (size_t i = 0; i < sizeof mapped->files / sizeof *mapped->files; i++) {
        file_unmap(&mapped->files[i]);
    }
}
