#include "tests/unit/core/scenes.h"

#include "core/device/scene_backend.h"
#include "core/flatten/flatten.h"

#include <stb_image_write.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CROWD_COPIES = 8192 /* Written out, they would take gigabytes. */
};

/* Frees `text`. */
static const char *keep(char *text) {
    static arena texts;
    char *kept = arena_alloc(&texts, strlen(text) + 1, 1);
    assert_non_null(kept);
    memcpy(kept, text, strlen(text) + 1);
    free(text);
    return kept;
}

const char *text_of(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    assert_true(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    return keep(text);
}

const char *text_list(size_t count, const char *(*item)(void)) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    for (size_t i = 0; i < count; i++) {
        (void)fprintf(stream, "%s%s", i ? "," : "", item());
    }
    assert_int_equal(fclose(stream), 0);
    return keep(text);
}

job_view scene_write(const char *document) {
    static const sent_file files[] = {{"image", {"image"}}, {"mesh", {"mesh"}}};
    job_document *parsed = must_parse(document);
    error_list warnings = {0};
    kiln_error error = {0};
    if (!document_bind_files(parsed, files, COUNT(files), &warnings) ||
        !flatten_scene(parsed, ".", SCENE_PATH, &warnings, &error) || warnings.count) {
        fail_msg("%s%s", error.message, warnings.items[0].message);
    }
    job_view view = parsed->view;
    document_free(parsed);
    return view;
}

test_scene scene_open(const char *document) {
    scene_write(document);
    test_scene scene = {0};
    kiln_error error;
    assert_true(scene_file_open(SCENE_PATH, &scene.file, &error));
    scene.view = scene_file_view(&scene.file, scene.file.sections);
    RTCDevice embree = embree_open(1, &error);
    assert_non_null(embree);
    scene.rays = rays_build(embree, &scene.file, &error);
    assert_non_null(scene.rays);
    rtcReleaseDevice(embree);
    return scene;
}

void scene_close(test_scene *scene) {
    rays_free(scene->rays);
    scene_file_close(&scene->file);
}

void write_cube_mesh(bool rounded) {
    const int side = CUBE_CUTS + 1;
    FILE *file = fopen("mesh", "w");
    assert_non_null(file);
    (void)fprintf(file,
                  "ply\nformat ascii 1.0\nelement vertex %d\nproperty double x\nproperty double y\nproperty double z\n"
                  "element face %d\nproperty list uchar int vertex_indices\nend_header\n",
                  6 * side * side, CUBE_TRIANGLES / 2);
    for (int i = 0; i < 6 * side * side; i++) {
        int face = i / (side * side);
        int sign = face < 3 ? 1 : -1;
        int p[3];
        p[face % 3] = sign * CUBE_CUTS;
        p[(face + 1) % 3] = sign * (2 * (i % side) - CUBE_CUTS);
        p[(face + 2) % 3] = 2 * (i / side % side) - CUBE_CUTS;
        double size = rounded ? sqrt(p[0] * p[0] + p[1] * p[1] + p[2] * p[2]) : CUBE_CUTS;
        (void)fprintf(file, "%.17g %.17g %.17g\n", p[0] / size, p[1] / size, p[2] / size);
    }
    for (int i = 0; i < 6 * side * side; i++) {
        if (i % side < CUBE_CUTS && i / side % side < CUBE_CUTS) {
            (void)fprintf(file, "4 %d %d %d %d\n", i, i + 1, i + side + 1, i + side);
        }
    }
    assert_int_equal(fclose(file), 0);
}

const char *crowd_of_meshes(const char *(*placement)(void)) {
    return text_of("{`type`: `mesh`, `file`: `mesh`, `instances`: [%s]}", text_list(CROWD_COPIES, placement));
}

rgb *write_sky_image(int width, int height) {
    rgb *pixels = calloc((size_t)width * height, sizeof *pixels);
    assert_non_null(pixels);
    for (int i = 0; i < width * height; i++) {
        vec3 noise = v3_scale(v3_abs(random_in_cube()), 8);
        rgb whole = v3(1 + floorf(noise.x), 1 + floorf(noise.y), 1 + floorf(noise.z));
        pixels[i] = v3_scale(whole, i == 0 || random_fraction() < 0.1f ? 2 : 0.125f);
    }
    assert_true(stbi_write_hdr("image", width, height, 3, &pixels->x));
    return pixels;
}

const char *room(const char *wall) {
    return text_of("{`type`: `quad`, `corner`: [-2, -2, -2], `u`: [4, 0, 0], `v`: [0, 4, 0], `material`: %s, "
                   "`instances`: [{}, {`scale`: [1, 1, -1]}, {`rotate`: [90, 0, 0]}, {`rotate`: [-90, 0, 0]}, "
                   "{`rotate`: [0, 90, 0]}, {`rotate`: [0, -90, 0]}]}",
                   wall);
}

device_scene *scene_load(void) {
    kiln_error error;
    device *cpu = device_open(DEVICE_CPU, &(device_info){0}, &error);
    assert_non_null(cpu);
    device_scene *scene = device_scene_load(cpu, SCENE_PATH, NULL, &error);
    assert_non_null(scene);
    return scene;
}

void scene_unload(device_scene *scene) {
    device *cpu = scene->owner;
    device_scene_free(scene);
    device_close(cpu);
}
