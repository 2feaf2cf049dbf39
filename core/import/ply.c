/* The file is surveyed before it is read. So nothing is allocated on the header's word alone, arrays have their final
 * size from the start, and vertices are read first wherever they lie, as splitting polygons needs. */
#include "core/base/limits.h"
#include "core/import/ply/reader.h"
#include "core/import/ply/texture.h"

static bool check_header(const ply_reader *reader, kiln_error *error) {
    const ply_element *faces = reader->elements[ROLE_POLYGON];
    if (!ply_has_roles(reader, ROLE_X, ROLE_Z)) {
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
    bool ok = ply_read_header(file, &reader->layout, error) && ply_assign_roles(reader, error) &&
              check_header(reader, error) && ply_list_attributes(reader, source, out, error) &&
              ply_survey(&reader->layout, error) && check_open_end(reader, error) &&
              ply_allocate_faces(reader, memory, &scratch, error) && ply_read_vertices(reader, memory, error) &&
              ply_read_faces(reader, memory, error) && model_set_mesh(out, reader->mesh, memory, error) &&
              ply_add_texture(&reader->layout, source, out, error);
    if (ok) {
        warn_of_edges(&reader->layout, source->warnings);
    }
    arena_free(&scratch);
    return ok;
}
