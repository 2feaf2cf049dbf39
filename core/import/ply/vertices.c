/* The vertices, on several threads if their rows are all of one size. */
#include "core/base/parallel.h"
#include "core/import/ply/reader.h"

enum {
    BLOCK_VERTICES = 1 << 15
};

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
            bool is_attribute = reader->attribute && property == reader->attribute;
            if (roles[i] == ROLE_NONE && !is_attribute) {
                ply_skip(cursor, property->type, ply_read_length(cursor, property));
            } else {
                numbers[roles[i]] = ply_next(cursor, property->type);
                store_floats(is_attribute ? table->values : NULL, row, &numbers[roles[i]], 1);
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

bool ply_read_vertices(ply_reader *reader, arena *memory, kiln_error *error) {
    const ply_element *element = reader->elements[ROLE_X];
    size_t count = element->row_count;
    ply_cursor cursor = element->rows;
    vertex_table table = {.reader = reader, .row_bytes = ply_row_bytes(element, cursor.encoding)};
    table.positions = arena_alloc(memory, count, sizeof *table.positions);
    bool ok = true;
    table.normals = model_allocate_floats(memory, ply_has_roles(reader, ROLE_NX, ROLE_NZ), count, 3, &ok);
    table.uvs = model_allocate_floats(memory, ply_has_roles(reader, ROLE_U, ROLE_V), count, 2, &ok);
    table.colors = model_allocate_floats(memory, ply_has_roles(reader, ROLE_RED, ROLE_BLUE), count, 4, &ok);
    table.values = model_allocate_floats(memory, reader->attribute && !reader->attribute_is_of_faces, count, 1, &ok);
    if (!ok || !table.positions) {
        return error_no_memory(error);
    }
    if (table.row_bytes) {
        parallel_for((count + BLOCK_VERTICES - 1) / BLOCK_VERTICES, 0, read_vertex_block, &table);
    } else {
        size_t row = read_vertex_rows(&table, &cursor, 0, count);
        if (row < count) {
            ply_refuse_bad_word(cursor.bad_word, error);
            return ply_blame_row(&reader->layout, element, row, cursor.at, error);
        }
    }
    ply_decode_colors(reader, ROLE_RED, table.colors, count);
    reader->mesh = (mesh_data){.positions = table.positions,
                               .normals = table.normals,
                               .uvs = table.uvs,
                               .colors = table.colors,
                               .values = table.values,
                               .vertex_count = count,
                               .indices = reader->indices};
    return true;
}
