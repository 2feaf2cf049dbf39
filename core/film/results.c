/* Which encoder makes each file of a frame. */
#include "core/film/results.h"

#include "core/film/data_png.h"
#include "core/film/exr.h"

#include <string.h>
#include <sys/mman.h>

enum {
    SPARE_BYTES = 16 << 10 /* So that a frame with a few more names fits in the same memory. */
};

/* The letters of a data pass's channels, and of colour's unless it is grey. */
static const char *const CHANNELS[PASS_COUNT] = {
    [PASS_COLOR] = "RGBA",   [PASS_DEPTH] = "Z",     [PASS_NORMAL] = "XYZ",    [PASS_ALBEDO] = "RGB",
    [PASS_POSITION] = "XYZ", [PASS_OBJECT_ID] = "Y", [PASS_INSTANCE_ID] = "Y", [PASS_MATERIAL_ID] = "Y"};

static const render_settings UNCHANGED = {.tonemap = TONEMAP_NONE};

/* Taking all the pages at once is several times quicker than a fault for each. */
bool results_reset(frame_results *results, size_t bytes, kiln_error *error) {
    if (bytes <= results->capacity) {
        *results = (frame_results){.memory = results->memory, .capacity = results->capacity, .unpin = results->unpin};
        return true;
    }
    results_free(results);
    size_t capacity = bytes + SPARE_BYTES - bytes % SPARE_BYTES;
    void *memory = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) {
        return error_no_memory(error);
    }
    *results = (frame_results){.memory = memory, .capacity = capacity};
    return true;
}

void results_free(frame_results *results) {
    if (results->unpin) {
        results->unpin(results->memory);
    }
    if (results->memory) {
        munmap(results->memory, results->capacity);
    }
    *results = (frame_results){0};
}

picture results_shape(const render_settings *render, pass_kind pass) {
    return (picture){.width = render->width,
                     .height = render->height,
                     .channels = pass == PASS_COLOR ? render_channels(render) : (uint32_t)strlen(CHANNELS[pass]),
                     .type = passes_have(PASSES_OF_IDS, pass) ? PIXEL_INT32 : PIXEL_FLOAT32};
}

uint64_t results_file_bytes(const picture *shape, pass_kind pass, image_format format) {
    uint64_t samples = (uint64_t)shape->width * shape->height * shape->channels;
    if (format == FORMAT_NPY) {
        return NPY_HEADER_BYTES + picture_bytes(shape);
    }
    uint64_t png_bytes = pass_format(pass, format) == pass_format(pass, FORMAT_PNG16) ? 2 : 1;
    return samples * (format == FORMAT_EXR ? sizeof(float) : png_bytes) + 2 * (uint64_t)shape->height + 512;
}

/* With no layer, channels have the names that programs look for in a plain image. */
static size_t name_channels(const picture *image, pass_kind pass, bool as_layer, exr_channel *out) {
    for (uint32_t i = 0; i < image->channels; i++) {
        out[i] = (exr_channel){.name = {image->channels == 1 ? 'Y' : CHANNELS[PASS_COLOR][i]}, image, i};
        if (as_layer) {
            (void)snprintf(out[i].name, sizeof out[i].name, "%s.%c", PASS_NAMES[pass], CHANNELS[pass][i]);
        }
    }
    return image->channels;
}

bool results_encode_layers(const frame_results *results, const byte_sink *out, kiln_error *error) {
    exr_channel channels[4 * PASS_COUNT];
    size_t count = 0;
    for (pass_kind pass = 0; pass < PASS_COUNT; pass++) {
        const picture *image = &results->pictures[pass];
        count += image->pixels ? name_channels(image, pass, pass != PASS_COLOR, &channels[count]) : 0;
    }
    return count ? exr_encode(channels, count, 0, out, error)
                 : error_set(error, ERROR_NOT_FOUND, "the frame has no passes to make an EXR of");
}

bool results_encode(const frame_results *results, const render_settings *render, pass_kind pass, image_format format,
                    unsigned threads, const byte_sink *out, kiln_error *error) {
    const picture *image = &results->pictures[pass];
    if (!image->pixels) {
        return error_set(error, ERROR_NOT_FOUND, "the frame has no pass \"%s\"", PASS_NAMES[pass]);
    }
    if (!pass_check_format(pass, format, error)) {
        return false;
    }
    if (format == FORMAT_NPY) {
        return picture_encode_npy(image, out, error);
    }
    if (format == FORMAT_EXR) {
        exr_channel channels[4];
        return exr_encode(channels, name_channels(image, pass, false, channels), threads, out, error);
    }
    uint32_t bits = format == FORMAT_PNG16 ? 16 : 8;
    if (pass == PASS_COLOR || pass == PASS_ALBEDO) {
        return picture_encode_png(image, pass == PASS_COLOR ? render : &UNCHANGED, bits, threads, out, error);
    }
    return data_png_encode(image, pass, bits, threads, out, error);
}

bool results_write(const frame_results *results, const render_settings *render, pass_kind pass, image_format format,
                   const char *path, bool durable, kiln_error *error) {
    file_draft draft;
    byte_sink out = sink_of_draft(&draft);
    bool ok = file_draft_open(&draft, path, error) && results_encode(results, render, pass, format, 0, &out, error) &&
              file_draft_commit(&draft, path, durable, error);
    file_draft_discard(&draft);
    return ok;
}

bool picture_write_png(const picture *image, const render_settings *render, const char *path, bool durable,
                       kiln_error *error) {
    return results_write(&(frame_results){.pictures[PASS_COLOR] = *image}, render, PASS_COLOR, FORMAT_PNG, path,
                         durable, error);
}
