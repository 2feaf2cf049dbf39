/* The state of one PLY file on its way to a mesh: what each property means, and what has been read. */
#pragma once

#include "core/import/model_formats.h"
#include "core/import/ply/layout.h"
#include "core/import/vertex_colors.h"

typedef enum {
    ROLE_NONE,
    ROLE_X,
    ROLE_Y,
    ROLE_Z,
    ROLE_NX,
    ROLE_NY,
    ROLE_NZ,
    ROLE_U,
    ROLE_V,
    ROLE_RED,
    ROLE_GREEN,
    ROLE_BLUE,
    ROLE_ALPHA,
    ROLE_FACE_RED,
    ROLE_FACE_GREEN,
    ROLE_FACE_BLUE,
    ROLE_FACE_ALPHA,
    ROLE_POLYGON, /* This and the rest are lists. */
    ROLE_CORNER_UVS,
    ROLE_STRIPS,
    ROLE_COUNT,
} property_role;

typedef struct {
    ply_layout layout;
    const ply_element *elements[ROLE_COUNT];
    const ply_property *properties[ROLE_COUNT]; /* NULL for a role that the file lacks. */
    uint8_t roles[PLY_MOST_PROPERTIES];         /* Of each of the layout's properties. */
    const ply_property *attribute;              /* The one that was asked for, or NULL. */
    bool attribute_is_of_faces;
    mesh_data mesh; /* So far. */
    uint32_t *indices;
    /* For each corner of each triangle, if the faces have their own: */
    float *corner_uvs, *corner_colors, *corner_values;
    /* The row being read: */
    uint32_t *face_corners;
    float *face_uvs;
    uint32_t face_corner_count, face_uv_count;
    float face_color[4], face_value;
} ply_reader;

bool ply_assign_roles(ply_reader *reader, kiln_error *error);
bool ply_has_roles(const ply_reader *reader, property_role first, property_role last);
/* Lists the single numbers of vertices and faces, and finds the one that is wanted. */
bool ply_list_attributes(ply_reader *reader, const model_source *source, model_data *out, kiln_error *error);

/* These three follow ply_survey, in this order. */
bool ply_allocate_faces(ply_reader *reader, arena *memory, arena *scratch, kiln_error *error);
bool ply_read_vertices(ply_reader *reader, arena *memory, kiln_error *error);
bool ply_read_faces(ply_reader *reader, arena *memory, kiln_error *error);

static inline uint32_t ply_read_length(ply_cursor *cursor, const ply_property *property) {
    return property->length_type ? (uint32_t)ply_next(cursor, property->length_type) : 1;
}

static inline bool ply_refuse_bad_word(byte_span word, kiln_error *error) {
    return error_set(error, ERROR_INVALID, "\"%.*s\" is not a number", text_shown_length(word), word.data);
}

static inline void ply_decode_colors(const ply_reader *reader, property_role red, float *colors, size_t count) {
    if (colors) {
        vertex_colors_decode(colors, count, reader->properties[red]->type < PLY_FLOAT32,
                             reader->properties[red + 3] != NULL);
    }
}
