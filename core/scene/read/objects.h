/* What objects.c and meshes.c share. */
#pragma once

#include "core/scene/read/merge.h"
#include "core/scene/read/parts.h"

/* An object while it is read, with the lengths that must agree once its arrays are all there. */
typedef struct {
    object_spec spec;
    size_t normal_numbers, uv_numbers;
} object_draft;

#define OBJECT(member) .offset = offsetof(object_draft, spec.member)

/* A frame takes a long list that it does not change from the base's object, without reading it again. */
static inline bool object_inherits(const reader *r, const cJSON *json) {
    return r->inherited && json_is_inherited(json);
}

extern const field MESH_FILE_FIELDS[], POINTS_FIELDS[];
bool finish_model(reader *r, cJSON *json, void *out);

extern const field MESH_ARRAY_FIELDS[];
bool finish_mesh_arrays(reader *r, cJSON *json, void *out);
