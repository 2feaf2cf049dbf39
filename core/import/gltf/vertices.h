/* A primitive's vertex attributes, wherever they are kept. */
#pragma once

#include "core/import/gltf/accessors.h"
#include "core/import/gltf/draco.h"

typedef struct {
    const cJSON *json;
    const cJSON *first_weight; /* Of the morph targets. */
    const cJSON *draco_ids;    /* NULL unless it is compressed. */
    draco_geometry draco;
    size_t stored_count;
    const uint32_t *chosen; /* Which of the stored vertices are kept, or NULL for all. */
    size_t count;           /* Of those kept. */
    arena scratch;          /* Lasts for this primitive. */
} gltf_vertices;

/* Empty unless the primitive is compressed, and after a fault. */
byte_span gltf_draco_data(gltf_reader *g, const cJSON *primitive);

/* Decompresses them if need be, and chooses all. The caller frees `scratch`, even after a failure. */
bool gltf_vertices_open(gltf_reader *g, const cJSON *primitive, gltf_vertices *out);

/* `width` numbers, up to 4, for each chosen vertex, with the morph targets added. The file must have at least `least`,
 * and the rest are 1. NULL if there is no such attribute, or after a fault. */
float *gltf_vertices_read(gltf_reader *g, const gltf_vertices *vertices, const char *name, size_t least, size_t width,
                          arena *memory);
