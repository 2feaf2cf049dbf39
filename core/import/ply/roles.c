/* What a property means, by its name. */
#include "core/import/ply/reader.h"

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

bool ply_assign_roles(ply_reader *reader, kiln_error *error) {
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

bool ply_has_roles(const ply_reader *reader, property_role first, property_role last) {
    for (size_t role = first; role <= last; role++) {
        if (!reader->properties[role]) {
            return false;
        }
    }
    return true;
}

bool ply_list_attributes(ply_reader *reader, const model_source *source, model_data *out, kiln_error *error) {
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
