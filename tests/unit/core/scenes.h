/* Flat scenes for tests, made in the working folder. Documents are written as in document_checks.h, and may name the
 * files `image` and `mesh`. */
#pragma once

#include "core/device/cpu/rays.h"
#include "core/device/scenes.h"
#include "tests/unit/core/document_checks.h"
#include "tests/unit/core/file_checks.h"
#include "tests/unit/core/statistics.h"

#define SCENE_PATH "scene"

/* Texts last as long as the program. */
const char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* With commas between the items. */
const char *text_list(size_t count, const char *(*item)(void));

/* Flattens the document into SCENE_PATH, and returns its view. */
job_view scene_write(const char *document);

typedef struct {
    scene_file file;
    scene_view view;
    ray_scene *rays;
} test_scene;

test_scene scene_open(const char *document);
void scene_close(test_scene *scene);

/* Writes `mesh`: a closed cube from -1 to 1 in CUBE_TRIANGLES triangles, or those pushed out to a ball. */
enum {
    CUBE_CUTS = 18,
    CUBE_TRIANGLES = 12 * CUBE_CUTS * CUBE_CUTS
};
void write_cube_mesh(bool rounded);
/* An object with so many copies of `mesh` that every object with that file is made of instances. */
const char *crowd_of_meshes(const char *(*placement)(void));

/* Writes `image`: a Radiance file of random colours, a few of them bright. Returns its exact pixels, to be freed. */
rgb *write_sky_image(int width, int height);

/* A cube from -2 to 2 whose walls face inwards. */
const char *room(const char *wall);

/* The scene last written, on a CPU device of its own, which scene_unload closes too. */
device_scene *scene_load(void);
void scene_unload(device_scene *scene);
