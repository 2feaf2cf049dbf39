/* What an OBJ file says, with its indices checked and not yet followed. */
#pragma once

#include "core/import/model.h"

/* Marks a corner's `normal` as the number of a smoothing group. */
#define OBJ_SMOOTHED (1u << 31)

typedef struct {
    uint32_t position;
    uint32_t uv, normal; /* Counted from 1, with 0 for none. */
    uint32_t use;        /* An index into `uses`. */
} obj_corner;

typedef struct {
    dvec3 *positions;
    float *colors; /* As mesh_data has them, or NULL. */
    float *uvs, *normals;
    size_t position_count, uv_count, normal_count;
    obj_corner *corners;
    uint32_t *face_sizes; /* At least 3. Each face takes the next corners. */
    size_t corner_count, face_count;
    byte_span *uses; /* An empty name for the faces before any `usemtl`, then the name in each. */
    size_t use_count;
    byte_span *libraries; /* What follows each `mtllib`. */
    size_t library_count;
    bool has_lines, has_points;
} obj_file;

bool obj_file_read(byte_span file, arena *memory, obj_file *out, kiln_error *error);

/* Adds the materials that the file uses to the model, with their images, from the libraries that it names. Writes the
 * index of each use's material, or NO_MATERIAL. */
bool obj_read_materials(const obj_file *obj, const model_source *source, arena *scratch, uint32_t *materials_of_uses,
                        model_data *model, kiln_error *error);
