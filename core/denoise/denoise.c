#include "core/denoise/denoise.h"

#include "core/denoise/oidn.h"
#include "core/device/cpu/guides.h"
#include "core/kernel/film.h"

#include <stdlib.h>

enum {
    ALPHA = 3,
    EDGE_PIXELS = 2,    /* How far from any change of coverage the filter may alter it. */
    SHORTEST_SIDE = 16, /* The filter sees black beyond the picture, and makes a thinner one worse. */
    PROCESS_BYTES = 128 << 20,
};

/* What a pixel and its neighbours have. */
enum {
    SOME_COVERED = 1,
    SOME_CLEAR = 2,
};

bool denoise_check(const render_settings *render, uint64_t memory_bytes, kiln_error *error) {
    /* The film, the picture, the filter's copy of its colour, the guides, and the surroundings. */
    uint64_t pixel_bytes =
        sizeof(film_pixel) + (render_channels(render) + 3) * sizeof(float) + sizeof(pixel_guide) + sizeof(uint8_t);
    uint64_t count = (uint64_t)render->width * render->height;
    uint64_t needed_mib = (count * pixel_bytes + oidn_scratch_bytes(count) + PROCESS_BYTES) >> 20;
    return oidn_check_installed(error) &&
           (needed_mib <= memory_bytes >> 20 ||
            error_set(error, ERROR_TOO_LARGE,
                      "denoising %u x %u pixels takes %llu MiB, and the server's host_memory is %llu MiB; lower the "
                      "width or the height, or leave out \"denoise\"",
                      render->width, render->height, (unsigned long long)needed_mib,
                      (unsigned long long)(memory_bytes >> 20)));
}

static uint8_t surroundings_of(const float *pixels, int width, int height, int column, int row) {
    uint8_t found = 0;
    for (int y = row < EDGE_PIXELS ? 0 : row - EDGE_PIXELS; y <= row + EDGE_PIXELS && y < height; y++) {
        for (int x = column < EDGE_PIXELS ? 0 : column - EDGE_PIXELS; x <= column + EDGE_PIXELS && x < width; x++) {
            float alpha = pixels[((size_t)y * width + x) * 4 + ALPHA];
            found |= (alpha > 0 ? SOME_COVERED : 0) | (alpha < 1 ? SOME_CLEAR : 0);
        }
    }
    return found;
}

static void scale_color(float *pixels, size_t count, uint32_t channels, int stops) {
    for (float *pixel = pixels; stops && pixel < pixels + count * channels; pixel += channels) {
        for (int i = 0; i < 3; i++) {
            pixel[i] = ldexpf(pixel[i], stops);
        }
    }
}

/* The filter sets its own exposure, but takes less than 1e-8 for black. So a dim picture is brightened for it. */
static bool filter_color(const oidn_task *color, kiln_error *error) {
    float *pixels = color->noisy.first;
    size_t count = (size_t)color->width * color->height;
    uint32_t channels = color->noisy.stride;
    float brightest = 0;
    for (const float *pixel = pixels; pixel < pixels + count * channels; pixel += channels) {
        brightest = max_f(brightest, v3_largest(v3(pixel[0], pixel[1], pixel[2])));
    }
    if (brightest == 0) {
        return true;
    }
    int stops = brightest < 1 ? -ilogbf(brightest) : 0;
    scale_color(pixels, count, channels, stops);
    bool ok = oidn_filter(color, error);
    scale_color(pixels, count, channels, -stops);
    return ok;
}

/* Alpha is as noisy as colour in blur, smoke and caught shadows. But the filter is never exact, so what is wholly
 * clear or wholly covered is put back. */
static bool filter_with_coverage(const oidn_task *color, kiln_error *error) {
    float *pixels = color->noisy.first;
    size_t count = (size_t)color->width * color->height;
    uint8_t *surroundings = malloc(count);
    if (!surroundings) {
        return error_no_memory(error);
    }
    bool has_edges = false;
    for (size_t i = 0; i < count; i++) {
        surroundings[i] = surroundings_of(pixels, (int)color->width, (int)color->height, (int)(i % color->width),
                                          (int)(i / color->width));
        has_edges = has_edges || surroundings[i] == (SOME_COVERED | SOME_CLEAR);
    }
    oidn_task coverage = *color;
    coverage.noisy = (oidn_layer){pixels + ALPHA, 1, 4};
    bool ok = filter_color(color, error) && (!has_edges || oidn_filter(&coverage, error));
    for (size_t i = 0; ok && i < count; i++) {
        if (surroundings[i] == SOME_CLEAR) {
            memset(&pixels[i * 4], 0, 4 * sizeof *pixels);
        } else if (surroundings[i] == SOME_COVERED || pixels[i * 4 + ALPHA] > 1) {
            pixels[i * 4 + ALPHA] = 1;
        }
    }
    free(surroundings);
    return ok;
}

bool denoise_frame(const device_scene *scene, const job_view *view, float *pixels, kiln_error *error) {
    const render_settings *render = &view->render;
    if (render->width < SHORTEST_SIDE || render->height < SHORTEST_SIDE) {
        return true;
    }
    pixel_guide *guides = guides_trace(scene, view, error);
    if (!guides) {
        return false;
    }
    uint32_t guide_stride = sizeof *guides / sizeof(float);
    oidn_task color = {.width = render->width,
                       .height = render->height,
                       .noisy = {.channels = 3, .stride = render_channels(render)},
                       .albedo = {&guides->albedo.x, 3, guide_stride},
                       .normal = {&guides->normal.x, 3, guide_stride}};
    color.noisy.first = pixels;
    bool ok = render_keeps_coverage(render) ? filter_with_coverage(&color, error) : filter_color(&color, error);
    free(guides);
    return ok;
}

bool denoise_picture(const char *scene_path, const job_view *view, float *pixels, kiln_error *error) {
    device *cpu = device_open(DEVICE_CPU, &(device_info){0}, error);
    device_scene *scene = cpu ? device_scene_load(cpu, scene_path, NULL, error) : NULL;
    bool ok = scene && denoise_frame(scene, view, pixels, error);
    device_scene_free(scene);
    device_close(cpu);
    return ok;
}
