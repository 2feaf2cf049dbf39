/* Polygons and strips, as triangles. */
#include "core/base/limits.h"
#include "core/import/ply/reader.h"
#include "core/import/polygon.h"

#include <inttypes.h>

static const uint32_t strip_break = UINT32_MAX;

static bool read_corners(ply_reader *reader, ply_cursor *cursor, const ply_property *property, bool is_strip,
                         kiln_error *error) {
    uint32_t count = ply_read_length(cursor, property);
    double vertex_count = (double)reader->mesh.vertex_count;
    for (uint32_t i = 0; i < count; i++) {
        double index = ply_next(cursor, property->type);
        if (index >= 0 && index < vertex_count && index == (uint32_t)index) {
            reader->face_corners[i] = (uint32_t)index;
        } else if (is_strip && index == -1) {
            reader->face_corners[i] = strip_break;
        } else {
            return error_set(error, ERROR_INVALID,
                             "the index %.15g is out of range; the vertices are numbered 0 to %zu", index,
                             reader->mesh.vertex_count - 1);
        }
    }
    reader->face_corner_count = count;
    return true;
}

static bool read_face(ply_reader *reader, const ply_element *element, ply_cursor *cursor, kiln_error *error) {
    const uint8_t *roles = &reader->roles[element->properties - reader->layout.properties];
    bool ok = true;
    reader->face_uv_count = 0;
    for (size_t i = 0; ok && i < element->property_count; i++) {
        const ply_property *property = &element->properties[i];
        if (roles[i] == ROLE_NONE && property != reader->attribute) {
            ply_skip(cursor, property->type, ply_read_length(cursor, property));
        } else if (roles[i] < ROLE_POLYGON) {
            float number = (float)ply_next(cursor, property->type);
            reader->face_value = property == reader->attribute ? number : reader->face_value;
            if (roles[i] != ROLE_NONE) {
                reader->face_color[roles[i] - ROLE_FACE_RED] = number;
            }
        } else if (roles[i] == ROLE_CORNER_UVS) {
            reader->face_uv_count = ply_read_length(cursor, property);
            for (uint32_t k = 0; k < reader->face_uv_count; k++) {
                reader->face_uvs[k] = (float)ply_next(cursor, property->type);
            }
        } else {
            ok = read_corners(reader, cursor, property, roles[i] == ROLE_STRIPS, error);
        }
    }
    return cursor->bad_word.size ? ply_refuse_bad_word(cursor->bad_word, error) : ok;
}

/* Takes the next triangles, which have been written as places in the row, into the mesh. */
static void accept_triangles(ply_reader *reader, size_t count) {
    size_t first = 3 * reader->mesh.triangle_count;
    for (size_t i = first; i < first + 3 * count; i++) {
        size_t place = reader->indices[i];
        reader->indices[i] = reader->face_corners[place];
        if (reader->face_uv_count) {
            memcpy(&reader->corner_uvs[2 * i], &reader->face_uvs[2 * place], 2 * sizeof(float));
        }
        if (reader->corner_colors) {
            memcpy(&reader->corner_colors[4 * i], reader->face_color, sizeof reader->face_color);
        }
        if (reader->corner_values) {
            reader->corner_values[i] = reader->face_value;
        }
    }
    reader->mesh.triangle_count += count;
}

/* A face of one or two corners is a point or a line, and has nothing to show. */
static bool add_polygon(ply_reader *reader, kiln_error *error) {
    size_t count = reader->face_corner_count;
    uint32_t *triangles = &reader->indices[3 * reader->mesh.triangle_count];
    if (count < 3) {
        return true;
    }
    if (reader->face_uv_count && reader->face_uv_count != 2 * count) {
        return error_set(error, ERROR_INVALID,
                         "its texcoord list has %" PRIu32 " values, but %zu corners need two each",
                         reader->face_uv_count, count);
    }
    if (!polygon_triangulate(reader->mesh.positions, reader->face_corners, count, triangles, error)) {
        return false;
    }
    accept_triangles(reader, count - 2);
    return true;
}

/* Strips turn corners by repeating a vertex; the empty triangles that this makes are no fault of the model's. */
static void add_strips(ply_reader *reader) {
    const uint32_t *corners = reader->face_corners;
    for (uint32_t i = 0, start = 0; i < reader->face_corner_count; i++) {
        if (corners[i] == strip_break) {
            start = i + 1;
        } else if (i >= start + 2 && corners[i] != corners[i - 1] && corners[i] != corners[i - 2] &&
                   corners[i - 1] != corners[i - 2]) {
            uint32_t odd = (i - start) % 2;
            uint32_t places[3] = {i - 2 + odd, i - 1 - odd, i};
            memcpy(&reader->indices[3 * reader->mesh.triangle_count], places, sizeof places);
            accept_triangles(reader, 1);
        }
    }
}

static bool read_rows(ply_reader *reader, property_role role, kiln_error *error) {
    if (!reader->properties[role]) {
        return true;
    }
    const ply_element *element = reader->elements[role];
    ply_cursor cursor = element->rows;
    for (uint64_t row = 0; row < element->row_count; row++) {
        if (!read_face(reader, element, &cursor, error) || (role == ROLE_POLYGON && !add_polygon(reader, error))) {
            return ply_blame_row(&reader->layout, element, row, cursor.at, error);
        }
        if (role == ROLE_STRIPS) {
            add_strips(reader);
        }
    }
    return true;
}

/* All zero for a role that the file lacks. */
static ply_property list_of(const ply_reader *reader, property_role role) {
    return reader->properties[role] ? *reader->properties[role] : (ply_property){0};
}

bool ply_allocate_faces(ply_reader *reader, arena *memory, arena *scratch, kiln_error *error) {
    ply_property polygons = list_of(reader, ROLE_POLYGON);
    ply_property strips = list_of(reader, ROLE_STRIPS);
    size_t most_uvs = list_of(reader, ROLE_CORNER_UVS).longest;
    size_t most_corners = polygons.longest > strips.longest ? polygons.longest : strips.longest;
    uint64_t triangles = polygons.items_past_second + strips.items_past_second;
    if (!model_check_count(triangles, LIMIT_TRIANGLES, "triangles", error)) {
        return false;
    }
    reader->indices = arena_alloc(memory, triangles, 3 * sizeof(uint32_t));
    bool ok = reader->indices != NULL;
    reader->corner_uvs = model_allocate_floats(memory, most_uvs > 0, 3 * triangles, 2, &ok);
    reader->corner_colors =
        model_allocate_floats(memory, ply_has_roles(reader, ROLE_FACE_RED, ROLE_FACE_BLUE), 3 * triangles, 4, &ok);
    reader->corner_values = model_allocate_floats(memory, reader->attribute_is_of_faces, 3 * triangles, 1, &ok);
    reader->face_corners = arena_alloc(scratch, most_corners, sizeof(uint32_t));
    reader->face_uvs = arena_alloc(scratch, most_uvs, sizeof(float));
    if (!ok || !reader->face_corners || !reader->face_uvs) {
        error_no_memory(error);
        return false;
    }
    return true;
}

/* Unless the faces have their `own`, copies the vertices' numbers to the corners. */
static const float *for_corners(const mesh_data *mesh, const float *own, const float *of_vertices, size_t each,
                                arena *memory, bool *ok) {
    float *copy = model_allocate_floats(memory, !own && of_vertices, 3 * mesh->triangle_count, each, ok);
    for (size_t i = 0; copy && of_vertices && i < 3 * mesh->triangle_count; i++) {
        memcpy(&copy[each * i], &of_vertices[each * mesh->indices[i]], each * sizeof *copy);
    }
    return own ? own : copy;
}

/* Gives each corner a vertex of its own, if it has something of its face's to carry. */
static bool split_corners(ply_reader *reader, arena *memory, kiln_error *error) {
    mesh_data *mesh = &reader->mesh;
    size_t count = 3 * mesh->triangle_count;
    if (count == 0 || (!reader->corner_uvs && !reader->corner_colors && !reader->corner_values)) {
        return true;
    }
    ply_decode_colors(reader, ROLE_FACE_RED, reader->corner_colors, count);
    dvec3 *positions = arena_alloc(memory, count, sizeof *positions);
    bool ok = true;
    mesh->normals = for_corners(mesh, NULL, mesh->normals, 3, memory, &ok);
    mesh->uvs = for_corners(mesh, reader->corner_uvs, mesh->uvs, 2, memory, &ok);
    mesh->colors = for_corners(mesh, reader->corner_colors, mesh->colors, 4, memory, &ok);
    mesh->values = for_corners(mesh, reader->corner_values, mesh->values, 1, memory, &ok);
    if (!ok || !positions) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        positions[i] = mesh->positions[reader->indices[i]];
        reader->indices[i] = (uint32_t)i;
    }
    mesh->positions = positions;
    mesh->vertex_count = count;
    return true;
}

bool ply_read_faces(ply_reader *reader, arena *memory, kiln_error *error) {
    return read_rows(reader, ROLE_POLYGON, error) && read_rows(reader, ROLE_STRIPS, error) &&
           split_corners(reader, memory, error);
}
