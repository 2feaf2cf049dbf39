/* The flat scene as a file, from which every device loads it. */
#pragma once

#include "core/base/box.h"
#include "core/base/look.h"
#include "core/base/sections.h"
#include "core/flatten/roster.h"
#include "core/kernel/scene.h"

typedef struct {
    scene_constants constants;
    dvec3 origin;                        /* The point of the document's space that is 0 in the flat scene. */
    dbox bounds;                         /* Of all the geometry, in the flat scene's space. */
    double ball_radius, cylinder_radius; /* Around the middle of `bounds`; the cylinder is upright. 0 if it is empty. */
    bool has_camera;
    camera_spec camera; /* That of the first model that has one, in the document's space. */
} scene_summary;

typedef enum {
    SECTION_SUMMARY,
    SECTION_PROTOTYPES,
    SECTION_PRIMITIVES,
    SECTION_ATTRIBUTES,
    SECTION_EXTRAS,
    SECTION_INSTANCES,
    SECTION_MOTIONS,
    SECTION_MATERIALS,
    SECTION_DETAILS,
    SECTION_MAPS,
    SECTION_TEXELS,
    SECTION_SRGB_TABLE,
    SECTION_EMITTERS,
    SECTION_LIGHT_NODES,
    SECTION_SKY_PYRAMID,
    SECTION_RUN_LABELS,
    SECTION_INSTANCE_LABELS,
    SECTION_ROSTER, /* Its parts, which no device needs. */
    SECTION_COUNT = SECTION_ROSTER + ROSTER_PART_COUNT,
} scene_section;

typedef struct {
    byte_span mapping;
    byte_span sections[SECTION_COUNT];
    const scene_summary *summary;
    const prototype *prototypes;
    size_t prototype_count;
    /* A batch's frame has no sections of primitives, their attributes or texels, and has these for each prototype. */
    const primitive *const *runs;
} scene_file;

bool scene_file_write(const char *path, const byte_span sections[SECTION_COUNT], kiln_error *error);
/* These work as sections_map and sections_peek do. */
bool scene_file_open(const char *path, scene_file *out, kiln_error *error);
bool scene_file_peek(const char *path, scene_file *out, kiln_error *error);
/* A scene in memory. */
scene_file scene_file_of(const byte_span sections[SECTION_COUNT]);
/* Takes a scene_file of {0} too. */
void scene_file_close(scene_file *file);

/* `sections` are the file's own, or their copies on a device. */
scene_view scene_file_view(const scene_file *file, const byte_span sections[SECTION_COUNT]);

scene_roster scene_file_roster(const scene_file *file);

/* A prototype's primitives. */
static inline const primitive *scene_file_run(const scene_file *file, size_t index) {
    return file->runs ? file->runs[index]
                      : (const primitive *)file->sections[SECTION_PRIMITIVES].data + file->prototypes[index].first;
}

static inline uint32_t prototype_size(const prototype *run) {
    return run->triangle_count + run->sphere_count + run->instance_count;
}

static inline vec3 vec3_from(dvec3 v) {
    return v3((float)v.x, (float)v.y, (float)v.z);
}

static inline dvec3 dvec3_from(vec3 v) {
    return (dvec3){v.x, v.y, v.z};
}

static inline float float_below(double x) {
    return (float)x > x ? nextafterf((float)x, -INFINITY) : (float)x;
}

static inline float float_above(double x) {
    return -float_below(-x);
}

static inline vec3 vec3_below(dvec3 v) {
    return v3(float_below(v.x), float_below(v.y), float_below(v.z));
}

static inline vec3 vec3_above(dvec3 v) {
    return v3(float_above(v.x), float_above(v.y), float_above(v.z));
}

static inline transform transform_from(const affine *a) {
    transform result;
    for (int row = 0; row < 3; row++) {
        result.rows[row] = (vec4){vec3_from(affine_row(a, row)), (float)a->m[row][3]};
    }
    return result;
}

dbox primitive_bounds(const primitive *shape);
