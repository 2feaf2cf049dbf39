/* STL lists each triangle's corners in full. Its normals are ignored, since the order of the corners says the same. */
#include "core/base/limits.h"
#include "core/import/model_formats.h"
#include "core/import/ply/cursor.h"
#include "core/import/signature.h"

/* Returns the positions for the caller to write. */
static dvec3 *add_mesh(size_t triangle_count, arena *memory, model_data *out, kiln_error *error) {
    if (triangle_count == 0) {
        error_set(error, ERROR_INVALID, "the STL file has no triangles");
        return NULL;
    }
    if (!model_check_count(triangle_count, LIMIT_TRIANGLES, "triangles", error)) {
        return NULL;
    }
    size_t count = 3 * triangle_count;
    dvec3 *positions = arena_alloc(memory, count, sizeof *positions);
    uint32_t *indices = arena_alloc(memory, count, sizeof *indices);
    if (!positions || !indices) {
        error_no_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        indices[i] = (uint32_t)i;
    }
    mesh_data mesh = {
        .positions = positions, .vertex_count = count, .indices = indices, .triangle_count = triangle_count};
    return model_set_mesh(out, mesh, memory, error) ? positions : NULL;
}

static bool read_binary(byte_span file, arena *memory, model_data *out, kiln_error *error) {
    size_t count = signature_stl_count(file);
    size_t present = (file.size - STL_HEADER_BYTES) / STL_TRIANGLE_BYTES;
    if (present < count) {
        return error_set(error, ERROR_INVALID, "the file is cut off: it has %zu of the %zu triangles that it announces",
                         present, count);
    }
    /* Exporters that cannot go back to write the count leave it 0. */
    count = count == 0 && (file.size - STL_HEADER_BYTES) % STL_TRIANGLE_BYTES == 0 ? present : count;
    if (present > count && count > 0 && (file.size - STL_HEADER_BYTES) % STL_TRIANGLE_BYTES == 0) {
        return error_set(error, ERROR_INVALID, "the file has %zu triangles, but announces %zu", present, count);
    }
    dvec3 *positions = add_mesh(count, memory, out, error);
    for (size_t i = 0; positions && i < count; i++) {
        const uint8_t *corners = file.data + STL_HEADER_BYTES + i * STL_TRIANGLE_BYTES + 3 * sizeof(float);
        ply_cursor cursor = {.at = corners, .end = file.data + file.size, .encoding = PLY_LITTLE_ENDIAN};
        for (dvec3 *corner = &positions[3 * i]; corner < &positions[3 * i + 3]; corner++) {
            corner->x = ply_next(&cursor, PLY_FLOAT32);
            corner->y = ply_next(&cursor, PLY_FLOAT32);
            corner->z = ply_next(&cursor, PLY_FLOAT32);
        }
    }
    return positions != NULL;
}

typedef struct {
    byte_span rest;
    dvec3 *positions; /* NULL while they are only counted. */
    size_t count;
} text_reader;

static bool expect(text_reader *reader, const char *wanted, kiln_error *error) {
    byte_span word = text_next_word(&reader->rest);
    return text_word_is(word, wanted) || text_refuse_word(word, wanted, error);
}

static bool read_vertex(text_reader *reader, kiln_error *error) {
    double numbers[3];
    for (int i = 0; i < 3; i++) {
        byte_span word = text_next_word(&reader->rest);
        if (reader->positions && !text_parse_number(word, &numbers[i])) {
            return text_refuse_word(word, "a number", error);
        }
    }
    if (reader->positions) {
        reader->positions[reader->count] = (dvec3){numbers[0], numbers[1], numbers[2]};
    }
    reader->count++;
    return true;
}

/* The normal may be left out. */
static bool read_facet(text_reader *reader, kiln_error *error) {
    for (int skipped = 0; !text_word_is(text_next_word(&reader->rest), "loop"); skipped++) {
        if (skipped == 5) {
            return error_set(error, ERROR_INVALID, "a facet has no \"outer loop\"");
        }
    }
    for (int i = 0; i < 3; i++) {
        if (!expect(reader, "vertex", error) || !read_vertex(reader, error)) {
            return false;
        }
    }
    return expect(reader, "endloop", error) && expect(reader, "endfacet", error);
}

/* A name runs to the end of its line, unless the whole file is on that line. */
static void skip_name(text_reader *reader) {
    for (byte_span rest = reader->rest, line = text_next_line(&rest); line.size > 0;) {
        byte_span word = text_next_word(&line);
        byte_span after = line;
        if (text_word_is(word, "facet") && text_word_is(text_next_word(&after), "normal")) {
            return;
        }
        reader->rest = (byte_span){line.data, reader->rest.size - (size_t)(line.data - reader->rest.data)};
    }
}

static bool read_solids(byte_span file, text_reader *reader, kiln_error *error) {
    bool is_open = false;
    bool ok = true;
    for (byte_span word; ok && (word = text_next_word(&reader->rest)).size > 0;) {
        if (text_word_is(word, "facet")) {
            is_open = true;
            ok = read_facet(reader, error);
        } else if (text_word_starts(word, "solid") || text_word_starts(word, "endsolid")) {
            is_open = text_word_starts(word, "solid");
            skip_name(reader);
        } else if (text_word_is(word, "color")) {
            text_next_line(&reader->rest);
        } else {
            ok = text_refuse_word(word, "facet or endsolid", error);
        }
    }
    if ((is_open || !ok) && text_trim(reader->rest).size == 0) {
        return error_set(error, ERROR_INVALID, "the file is cut off: it does not end with endsolid");
    }
    return ok || text_blame_line(file, reader->rest.data, error);
}

bool stl_import(byte_span file, const model_source *source, model_data *out, kiln_error *error) {
    if (signature_stl_is_binary(file)) {
        return read_binary(file, source->memory, out, error);
    }
    file = signature_skip_mark(file);
    text_reader survey = {.rest = file};
    if (!read_solids(file, &survey, error)) {
        return false;
    }
    text_reader reader = {.rest = file, .positions = add_mesh(survey.count / 3, source->memory, out, error)};
    return reader.positions && read_solids(file, &reader, error);
}
