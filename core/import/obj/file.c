/* The file is counted before it is read, so arrays have their final size from the start. */
#include "core/import/obj/file.h"

#include "core/base/limits.h"
#include "core/import/model_formats.h"
#include "core/import/obj/wavefront.h"
#include "core/import/signature.h"
#include "core/import/vertex_colors.h"

#include <string.h>

typedef enum {
    OBJ_POSITION,
    OBJ_FACE,
    OBJ_UV,
    OBJ_NORMAL,
    OBJ_SMOOTHING,
    OBJ_USE,
    OBJ_LIBRARY,
    OBJ_POINT,
    OBJ_LINE,
    OBJ_CURVE,
    OBJ_SURFACE,
    OBJ_OTHER,
} statement_kind;

static const char *const keywords[OBJ_OTHER] = {"v",      "f", "vt", "vn",   "s",   "usemtl",
                                                "mtllib", "p", "l",  "curv", "surf"};

typedef struct {
    obj_file *obj;
    arena *memory;
    size_t totals[OBJ_OTHER + 1]; /* Of each kind of statement. */
    size_t corner_total;
    double promised_faces;
    byte_span open_statement; /* The last, if no line end closes it. */
    uint32_t smoothing;       /* The `normal` of corners that have none. */
} obj_reader;

static statement_kind take_keyword(byte_span *statement) {
    byte_span word = wavefront_next_word(statement);
    int kind = 0;
    while (kind < OBJ_OTHER && !text_word_is(word, keywords[kind])) {
        kind++;
    }
    return (statement_kind)kind;
}

/* MeshLab, and those that copy it, begin with "# Faces: 12". */
static void note_promise(obj_reader *reader, byte_span comment) {
    if (text_word_is(text_next_word(&comment), "#") && text_word_is(text_next_word(&comment), "faces:")) {
        wavefront_next_numbers(&comment, &reader->promised_faces, 1);
    }
}

static void count_statements(obj_reader *reader, byte_span rest) {
    const uint8_t *end = rest.data + rest.size;
    while (rest.size > 0) {
        byte_span whole = wavefront_next_statement(&rest);
        byte_span statement = whole;
        statement_kind kind = take_keyword(&statement);
        reader->totals[kind]++;
        while (kind == OBJ_FACE && wavefront_next_word(&statement).size > 0) {
            reader->corner_total++;
        }
        if (kind == OBJ_OTHER && reader->totals[OBJ_POSITION] == 0) {
            note_promise(reader, whole);
        }
        if (whole.data + whole.size == end || (rest.size == 0 && wavefront_is_continued(whole))) {
            reader->open_statement = whole;
        }
    }
}

static bool allocate(obj_reader *reader, kiln_error *error) {
    const size_t *totals = reader->totals;
    size_t vertex_total = totals[OBJ_POSITION] + totals[OBJ_UV] + totals[OBJ_NORMAL];
    if (!model_check_count(vertex_total, 9 * (uint64_t)LIMIT_TRIANGLES, "positions, normals and UVs", error) ||
        !model_check_count(reader->corner_total, 3 * (uint64_t)LIMIT_TRIANGLES, "corners of faces", error) ||
        !model_check_count(totals[OBJ_USE], LIMIT_TRIANGLES, "changes of material", error)) {
        return false;
    }
    obj_file *obj = reader->obj;
    *obj = (obj_file){
        .positions = arena_alloc(reader->memory, totals[OBJ_POSITION], sizeof *obj->positions),
        .uvs = arena_alloc(reader->memory, totals[OBJ_UV], 2 * sizeof(float)),
        .normals = arena_alloc(reader->memory, totals[OBJ_NORMAL], 3 * sizeof(float)),
        .corners = arena_alloc(reader->memory, reader->corner_total, sizeof *obj->corners),
        .face_sizes = arena_alloc(reader->memory, totals[OBJ_FACE], sizeof *obj->face_sizes),
        .uses = arena_alloc(reader->memory, totals[OBJ_USE] + 1, sizeof *obj->uses),
        .use_count = 1,
        .libraries = arena_alloc(reader->memory, totals[OBJ_LIBRARY], sizeof *obj->libraries),
        .has_lines = totals[OBJ_LINE] || totals[OBJ_CURVE] || totals[OBJ_SURFACE],
        .has_points = totals[OBJ_POINT] > 0,
    };
    return (obj->positions && obj->uvs && obj->normals && obj->corners && obj->face_sizes && obj->uses &&
            obj->libraries) ||
           error_no_memory(error);
}

static bool read_floats(byte_span statement, size_t least, size_t most, float *out, kiln_error *error) {
    double numbers[3] = {0};
    if (wavefront_next_numbers(&statement, numbers, most) < least) {
        return text_refuse_word(wavefront_next_word(&statement), "a number", error);
    }
    for (size_t i = 0; i < most; i++) {
        out[i] = (float)numbers[i];
    }
    return true;
}

static bool read_position(obj_reader *reader, byte_span statement, kiln_error *error) {
    obj_file *obj = reader->obj;
    double numbers[6];
    size_t count = wavefront_next_numbers(&statement, numbers, 6);
    if (count < 3) {
        return text_refuse_word(wavefront_next_word(&statement), "a number", error);
    }
    if (count == 6 && !obj->colors) {
        obj->colors = arena_alloc(reader->memory, reader->totals[OBJ_POSITION], 4 * sizeof(float));
        if (!obj->colors) {
            return error_no_memory(error);
        }
        for (size_t i = 0; i < 4 * reader->totals[OBJ_POSITION]; i++) {
            obj->colors[i] = INFINITY; /* White on any scale. */
        }
    }
    for (size_t i = 0; count == 6 && i < 3; i++) {
        obj->colors[4 * obj->position_count + i] = (float)numbers[3 + i];
    }
    obj->positions[obj->position_count++] = (dvec3){numbers[0], numbers[1], numbers[2]};
    return true;
}

/* Takes an index and its slash off the front of a corner. Writes it as counted from 1, or 0 if it is left out. */
static bool take_index(byte_span *corner, size_t so_far, size_t total, const char *things, uint32_t *out,
                       kiln_error *error) {
    byte_span word = {corner->data, 0};
    while (word.size < corner->size && word.data[word.size] != '/') {
        word.size++;
    }
    size_t taken = word.size + (word.size < corner->size);
    *corner = (byte_span){corner->data + taken, corner->size - taken};
    double index = 0;
    if (word.size > 0 && !text_parse_number(word, &index)) {
        return text_refuse_word(word, "an index", error);
    }
    /* Some exporters write indices for what the file has none of. */
    double place = index < 0 ? index + (double)so_far + 1 : index;
    if (index == 0 || total == 0) {
        place = 0;
    } else if (!(place >= 1 && place <= (double)total) || place != (uint32_t)place) {
        return error_set(error, ERROR_INVALID, "the index %.15g is out of range; there are %zu %s", index,
                         index < 0 ? so_far : total, things);
    }
    *out = (uint32_t)place;
    return true;
}

static bool read_corner(const obj_reader *reader, byte_span word, obj_corner *out, kiln_error *error) {
    const obj_file *obj = reader->obj;
    const size_t *totals = reader->totals;
    byte_span rest = word;
    if (!take_index(&rest, obj->position_count, totals[OBJ_POSITION], "vertices", &out->position, error) ||
        !take_index(&rest, obj->uv_count, totals[OBJ_UV], "texture coordinates", &out->uv, error) ||
        !take_index(&rest, obj->normal_count, totals[OBJ_NORMAL], "normals", &out->normal, error)) {
        return false;
    }
    if (out->position == 0) {
        return text_refuse_word(word, "the number of a vertex, counted from 1", error);
    }
    out->position--;
    out->normal = out->normal ? out->normal : reader->smoothing;
    out->use = (uint32_t)obj->use_count - 1;
    return true;
}

static bool read_face(obj_reader *reader, byte_span statement, kiln_error *error) {
    obj_file *obj = reader->obj;
    uint32_t size = 0;
    for (byte_span word; (word = wavefront_next_word(&statement)).size > 0; size++) {
        if (!read_corner(reader, word, &obj->corners[obj->corner_count + size], error)) {
            return false;
        }
    }
    if (size < 3) {
        obj->has_lines = true;
    } else {
        obj->face_sizes[obj->face_count++] = size;
        obj->corner_count += size;
    }
    return true;
}

static uint32_t smoothing_of(byte_span word) {
    double group = text_word_is(word, "on");
    if (!text_word_is(word, "on") && !text_parse_number(word, &group)) {
        return 0;
    }
    return group >= 1 && group <= UINT32_MAX ? OBJ_SMOOTHED | (uint32_t)group : 0;
}

static bool read_statement(obj_reader *reader, byte_span statement, kiln_error *error) {
    obj_file *obj = reader->obj;
    switch (take_keyword(&statement)) {
    case OBJ_POSITION:
        return read_position(reader, statement, error);
    case OBJ_FACE:
        return read_face(reader, statement, error);
    case OBJ_UV:
        return read_floats(statement, 1, 2, &obj->uvs[2 * obj->uv_count++], error);
    case OBJ_NORMAL:
        return read_floats(statement, 3, 3, &obj->normals[3 * obj->normal_count++], error);
    case OBJ_SMOOTHING:
        reader->smoothing = smoothing_of(wavefront_next_word(&statement));
        return true;
    case OBJ_USE:
        obj->uses[obj->use_count++] = wavefront_name(statement);
        return true;
    case OBJ_LIBRARY:
        obj->libraries[obj->library_count++] = statement;
        return true;
    default:
        return true;
    }
}

static size_t count_slashes(byte_span word) {
    size_t count = 0;
    for (size_t i = 0; i < word.size; i++) {
        count += word.data[i] == '/';
    }
    return count;
}

static bool face_looks_whole(byte_span statement) {
    byte_span first = wavefront_next_word(&statement);
    byte_span last = first;
    size_t size = 1;
    for (byte_span word; (word = wavefront_next_word(&statement)).size > 0; size++) {
        last = word;
    }
    return size >= 3 && count_slashes(first) == count_slashes(last) &&
           (first.data[first.size - 1] == '/') == (last.data[last.size - 1] == '/');
}

static bool refuse_open_end(kiln_error *error) {
    return error_set(error, ERROR_INVALID,
                     "the file seems cut off in its last line; if it is whole, add a line end after it");
}

static bool check_last_statement(byte_span statement, kiln_error *error) {
    if (wavefront_is_continued(statement)) {
        return refuse_open_end(error);
    }
    statement_kind kind = take_keyword(&statement);
    bool is_vertex = kind == OBJ_POSITION || kind == OBJ_UV || kind == OBJ_NORMAL;
    return (kind == OBJ_FACE ? face_looks_whole(statement) : !is_vertex) || refuse_open_end(error);
}

/* OBJ has no mark at its end, so a file that stops within a line is whole only if it has used all its vertices. */
static bool check_vertices_are_used(const obj_reader *reader, kiln_error *error) {
    const obj_file *obj = reader->obj;
    byte_span last = reader->open_statement;
    if (wavefront_next_word(&last).size == 0 || obj->has_lines || obj->has_points) {
        return true;
    }
    uint8_t *used = arena_alloc(reader->memory, obj->position_count, 1);
    if (!used) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < obj->corner_count; i++) {
        used[obj->corners[i].position] = 1;
    }
    return !memchr(used, 0, obj->position_count) || refuse_open_end(error);
}

static bool check_faces_are_there(const obj_reader *reader, kiln_error *error) {
    const obj_file *obj = reader->obj;
    size_t triangles = obj->corner_count - 2 * obj->face_count;
    if ((double)triangles < reader->promised_faces) {
        return error_set(error, ERROR_INVALID, "the file is cut off: it has %zu of the %.0f faces that it announces",
                         obj->face_count, reader->promised_faces);
    }
    bool is_cloud =
        obj->position_count > 0 && obj->uv_count == 0 && (obj->library_count == 0 || obj->has_points || obj->colors);
    return triangles > 0 || obj->has_lines || is_cloud ||
           error_set(error, ERROR_INVALID, "the OBJ file has no faces; it may be cut off");
}

bool obj_file_read(byte_span file, arena *memory, obj_file *out, kiln_error *error) {
    file = signature_skip_mark(file);
    obj_reader reader = {.obj = out, .memory = memory, .open_statement = {file.data, 0}};
    count_statements(&reader, file);
    if (!check_last_statement(reader.open_statement, error) || !allocate(&reader, error)) {
        return false;
    }
    for (byte_span rest = file; rest.size > 0;) {
        byte_span statement = wavefront_next_statement(&rest);
        if (!read_statement(&reader, statement, error)) {
            return text_blame_line(file, statement.data, error);
        }
    }
    if (out->colors) {
        vertex_colors_decode(out->colors, out->position_count, false, false);
    }
    return check_vertices_are_used(&reader, error) && check_faces_are_there(&reader, error);
}
