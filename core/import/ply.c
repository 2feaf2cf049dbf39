/* The file is surveyed before it is read. So nothing is allocated on the header's word alone, arrays have their final
 * size from the start, and vertices are read first wherever they lie, as splitting polygons needs. */
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/import/model_formats.h"
#include "core/import/ply/texture.h"
#include "core/import/polygon.h"
#include "core/import/vertex_colors.h"

#include <inttypes.h>

enum {
    BLOCK_VERTICES = 1 << 15
};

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

/* Where a file has several of a role's names, the earliest here counts. */
static const struct {
    const char *element;
    const char *names[4];
} role_names[ROLE_COUNT] = {
    [ROLE_X] = {"vertex", {"x"}},
    [ROLE_Y] = {"vertex", {"y"}},
    [ROLE_Z] = {"vertex", {"z"}},
    [ROLE_NX] = {"vertex", {"nx", "normal_x"}},
    [ROLE_NY] = {"vertex", {"ny", "normal_y"}},
    [ROLE_NZ] = {"vertex", {"nz", "normal_z"}},
    [ROLE_U] = {"vertex", {"texture_u", "texture_s", "u", "s"}},
    [ROLE_V] = {"vertex", {"texture_v", "texture_t", "v", "t"}},
    [ROLE_RED] = {"vertex", {"red", "diffuse_red", "r"}},
    [ROLE_GREEN] = {"vertex", {"green", "diffuse_green", "g"}},
    [ROLE_BLUE] = {"vertex", {"blue", "diffuse_blue", "b"}},
    [ROLE_ALPHA] = {"vertex", {"alpha", "diffuse_alpha"}},
    [ROLE_FACE_RED] = {"face", {"red", "diffuse_red", "r"}},
    [ROLE_FACE_GREEN] = {"face", {"green", "diffuse_green", "g"}},
    [ROLE_FACE_BLUE] = {"face", {"blue", "diffuse_blue", "b"}},
    [ROLE_FACE_ALPHA] = {"face", {"alpha", "diffuse_alpha"}},
    [ROLE_POLYGON] = {"face", {"vertex_indices", "vertex_index"}},
    [ROLE_CORNER_UVS] = {"face", {"texcoord"}},
    [ROLE_STRIPS] = {"tristrips", {"vertex_indices", "vertex_index"}},
};

static const uint32_t strip_break = UINT32_MAX;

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

static const ply_property *find_property(const ply_element *element, property_role role) {
    for (size_t n = 0; n < sizeof role_names->names / sizeof(char *) && role_names[role].names[n]; n++) {
        for (size_t i = 0; i < element->property_count; i++) {
            const ply_property *property = &element->properties[i];
            if (text_word_is(property->name, role_names[role].names[n]) &&
                (property->length_type != PLY_NO_TYPE) == (role >= ROLE_POLYGON)) {
                return property;
            }
        }
    }
    return NULL;
}

static bool assign_roles(ply_reader *reader, kiln_error *error) {
    for (int role = ROLE_X; role < ROLE_COUNT; role++) {
        for (size_t i = 0; i < reader->layout.element_count; i++) {
            const ply_element *element = &reader->layout.elements[i];
            if (element->row_count == 0 || !text_word_is(element->name, role_names[role].element)) {
                continue;
            }
            if (reader->elements[role]) {
                return error_set(error, ERROR_INVALID, "the PLY header has two %s elements", role_names[role].element);
            }
            reader->elements[role] = element;
            reader->properties[role] = find_property(element, (property_role)role);
            if (reader->properties[role]) {
                reader->roles[reader->properties[role] - reader->layout.properties] = (uint8_t)role;
            }
        }
    }
    return true;
}

static bool has_roles(const ply_reader *reader, property_role first, property_role last) {
    for (size_t role = first; role <= last; role++) {
        if (!reader->properties[role]) {
            return false;
        }
    }
    return true;
}

/* Lists the single numbers of vertices and faces, and finds the one that is wanted. */
static bool list_attributes(ply_reader *reader, const model_source *source, model_data *out, kiln_error *error) {
    const ply_element *elements[] = {reader->elements[ROLE_X], reader->elements[ROLE_POLYGON]};
    out->attributes = (const char **)arena_alloc(source->memory, reader->layout.property_count, sizeof(char *));
    for (size_t e = 0; e < 2 && elements[e]; e++) {
        for (size_t i = 0; i < elements[e]->property_count; i++) {
            const ply_property *property = &elements[e]->properties[i];
            if (property->length_type) {
                continue;
            }
            const char *name = text_copy_name(property->name, source->memory);
            if (!name || !out->attributes) {
                return error_no_memory(error);
            }
            out->attributes[out->attribute_count++] = name;
            if (!reader->attribute && source->attribute && strcmp(name, source->attribute) == 0) {
                reader->attribute = property;
                reader->attribute_is_of_faces = e == 1;
            }
        }
    }
    return true;
}

static bool check_header(const ply_reader *reader, kiln_error *error) {
    const ply_element *faces = reader->elements[ROLE_POLYGON];
    if (!has_roles(reader, ROLE_X, ROLE_Z)) {
        return error_set(error, ERROR_INVALID, "the PLY file has no vertices with the properties x, y and z");
    }
    if (faces && !reader->properties[ROLE_POLYGON]) {
        return error_set(error, ERROR_INVALID, "the PLY file's faces have no list named vertex_indices");
    }
    return model_check_count(reader->elements[ROLE_X]->row_count, 3 * (uint64_t)LIMIT_TRIANGLES, "vertices", error) &&
           (!faces || model_check_count(faces->row_count, LIMIT_TRIANGLES, "faces", error));
}

/* Text without its last line end is whole if more digits would not matter, or would make an index or a byte out of
 * range. */
static bool check_open_end(const ply_reader *reader, kiln_error *error) {
    const ply_layout *layout = &reader->layout;
    int role = layout->open_property ? reader->roles[layout->open_property - layout->properties] : ROLE_NONE;
    double last = 0;
    bool whole = role == ROLE_NONE && (!reader->attribute || reader->attribute != layout->open_property);
    if ((role == ROLE_POLYGON || role == ROLE_STRIPS) && text_parse_number(layout->open_word, &last)) {
        whole = last <= 0 || 10 * last >= (double)reader->elements[ROLE_X]->row_count;
    }
    if (role >= ROLE_RED && role <= ROLE_FACE_ALPHA && layout->open_property->type == PLY_UINT8 &&
        text_parse_number(layout->open_word, &last)) {
        whole = last == 0 || 10 * last > UINT8_MAX;
    }
    return whole || error_set(error, ERROR_INVALID,
                              "the file may be cut off in its last number; if it is whole, add a line end after it");
}

static uint32_t read_length(ply_cursor *cursor, const ply_property *property) {
    return property->length_type ? (uint32_t)ply_next(cursor, property->length_type) : 1;
}

static bool refuse_bad_word(byte_span word, kiln_error *error) {
    return error_set(error, ERROR_INVALID, "\"%.*s\" is not a number", text_shown_length(word), word.data);
}

static void decode_colors(const ply_reader *reader, property_role red, float *colors, size_t count) {
    if (colors) {
        vertex_colors_decode(colors, count, reader->properties[red]->type < PLY_FLOAT32,
                             reader->properties[red + 3] != NULL);
    }
}

typedef struct {
    const ply_reader *reader;
    size_t row_bytes;
    dvec3 *positions;
    float *normals, *uvs, *colors, *values;
} vertex_table;

static void store_floats(float *column, size_t row, const double *numbers, size_t count) {
    for (size_t i = 0; column && i < count; i++) {
        column[count * row + i] = (float)numbers[i];
    }
}

/* Returns the row at which a bad word stopped it, or `end`. */
static size_t read_vertex_rows(const vertex_table *table, ply_cursor *cursor, size_t first, size_t end) {
    const ply_reader *reader = table->reader;
    const ply_element *element = reader->elements[ROLE_X];
    const uint8_t *roles = &reader->roles[element->properties - reader->layout.properties];
    double numbers[ROLE_FACE_RED] = {0};
    for (size_t row = first; row < end; row++) {
        for (size_t i = 0; i < element->property_count; i++) {
            const ply_property *property = &element->properties[i];
            if (roles[i] == ROLE_NONE && property != reader->attribute) {
                ply_skip(cursor, property->type, read_length(cursor, property));
            } else {
                numbers[roles[i]] = ply_next(cursor, property->type);
                store_floats(property == reader->attribute ? table->values : NULL, row, &numbers[roles[i]], 1);
            }
        }
        if (cursor->bad_word.size) {
            return row;
        }
        table->positions[row] = (dvec3){numbers[ROLE_X], numbers[ROLE_Y], numbers[ROLE_Z]};
        store_floats(table->normals, row, &numbers[ROLE_NX], 3);
        store_floats(table->uvs, row, &numbers[ROLE_U], 2);
        store_floats(table->colors, row, &numbers[ROLE_RED], 4);
    }
    return end;
}

static void read_vertex_block(void *context, size_t block) {
    const vertex_table *table = context;
    const ply_element *element = table->reader->elements[ROLE_X];
    size_t first = block * BLOCK_VERTICES;
    size_t end = first + BLOCK_VERTICES < element->row_count ? first + BLOCK_VERTICES : element->row_count;
    ply_cursor cursor = element->rows;
    cursor.at += first * table->row_bytes;
    read_vertex_rows(table, &cursor, first, end);
}

static bool read_vertices(ply_reader *reader, arena *memory, kiln_error *error) {
    const ply_element *element = reader->elements[ROLE_X];
    size_t count = element->row_count;
    ply_cursor cursor = element->rows;
    vertex_table table = {.reader = reader, .row_bytes = ply_row_bytes(element, cursor.encoding)};
    table.positions = arena_alloc(memory, count, sizeof *table.positions);
    bool ok = true;
    table.normals = model_allocate_floats(memory, has_roles(reader, ROLE_NX, ROLE_NZ), count, 3, &ok);
    table.uvs = model_allocate_floats(memory, has_roles(reader, ROLE_U, ROLE_V), count, 2, &ok);
    table.colors = model_allocate_floats(memory, has_roles(reader, ROLE_RED, ROLE_BLUE), count, 4, &ok);
    table.values = model_allocate_floats(memory, reader->attribute && !reader->attribute_is_of_faces, count, 1, &ok);
    if (!ok || !table.positions) {
        return error_no_memory(error);
    }
    if (table.row_bytes) {
        parallel_for((count + BLOCK_VERTICES - 1) / BLOCK_VERTICES, 0, read_vertex_block, &table);
    } else {
        size_t row = read_vertex_rows(&table, &cursor, 0, count);
        if (row < count) {
            refuse_bad_word(cursor.bad_word, error);
            return ply_blame_row(&reader->layout, element, row, cursor.at, error);
        }
    }
    decode_colors(reader, ROLE_RED, table.colors, count);
    reader->mesh = (mesh_data){.positions = table.positions,
                               .normals = table.normals,
                               .uvs = table.uvs,
                               .colors = table.colors,
                               .values = table.values,
                               .vertex_count = count,
                               .indices = reader->indices};
    return true;
}

static bool read_corners(ply_reader *reader, ply_cursor *cursor, const ply_property *property, bool is_strip,
                         kiln_error *error) {
    uint32_t count = read_length(cursor, property);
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
            ply_skip(cursor, property->type, read_length(cursor, property));
        } else if (roles[i] < ROLE_POLYGON) {
            float number = (float)ply_next(cursor, property->type);
            reader->face_value = property == reader->attribute ? number : reader->face_value;
            if (roles[i] != ROLE_NONE) {
                reader->face_color[roles[i] - ROLE_FACE_RED] = number;
            }
        } else if (roles[i] == ROLE_CORNER_UVS) {
            reader->face_uv_count = read_length(cursor, property);
            for (uint32_t k = 0; k < reader->face_uv_count; k++) {
                reader->face_uvs[k] = (float)ply_next(cursor, property->type);
            }
        } else {
            ok = read_corners(reader, cursor, property, roles[i] == ROLE_STRIPS, error);
        }
    }
    return cursor->bad_word.size ? refuse_bad_word(cursor->bad_word, error) : ok;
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

static bool read_faces(ply_reader *reader, property_role role, kiln_error *error) {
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

static bool allocate_faces(ply_reader *reader, arena *memory, arena *scratch, kiln_error *error) {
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
        model_allocate_floats(memory, has_roles(reader, ROLE_FACE_RED, ROLE_FACE_BLUE), 3 * triangles, 4, &ok);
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
    decode_colors(reader, ROLE_FACE_RED, reader->corner_colors, count);
    dvec3 *positions = arena_alloc(memory, count, sizeof *positions);
    bool ok = positions != NULL;
    mesh->normals = for_corners(mesh, NULL, mesh->normals, 3, memory, &ok);
    mesh->uvs = for_corners(mesh, reader->corner_uvs, mesh->uvs, 2, memory, &ok);
    mesh->colors = for_corners(mesh, reader->corner_colors, mesh->colors, 4, memory, &ok);
    mesh->values = for_corners(mesh, reader->corner_values, mesh->values, 1, memory, &ok);
    if (!ok) {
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

static void warn_of_edges(const ply_layout *layout, error_list *warnings) {
    for (size_t i = 0; i < layout->element_count; i++) {
        if (layout->elements[i].row_count && text_word_is(layout->elements[i].name, "edge")) {
            model_warn_of_lines(warnings);
        }
    }
}

bool ply_import(byte_span file, const model_source *source, model_data *out, kiln_error *error) {
    arena *memory = source->memory;
    arena scratch = {0};
    ply_reader *reader = arena_alloc(&scratch, 1, sizeof *reader);
    if (!reader) {
        return error_no_memory(error);
    }
    bool ok = ply_read_header(file, &reader->layout, error) && assign_roles(reader, error) &&
              check_header(reader, error) && list_attributes(reader, source, out, error) &&
              ply_survey(&reader->layout, error) && check_open_end(reader, error) &&
              allocate_faces(reader, memory, &scratch, error) && read_vertices(reader, memory, error) &&
              read_faces(reader, ROLE_POLYGON, error) && read_faces(reader, ROLE_STRIPS, error) &&
              split_corners(reader, memory, error) && model_set_mesh(out, reader->mesh, memory, error) &&
              ply_add_texture(&reader->layout, source, out, error);
    if (ok) {
        warn_of_edges(&reader->layout, source->warnings);
    }
    arena_free(&scratch);
    return ok;
}
