#include "core/import/npy_array.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    VERSION_AT = 6,
    LENGTH_AT = 8,
    LONGEST_HEADER = 1023,
};

/* What follows a key of the header's Python dictionary, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static bool read_type(const char *description, npy_array *array, kiln_error *error) {
    static const struct {
        const char *name;
        ply_type type;
    } types[] = {{"f4", PLY_FLOAT32}, {"f8", PLY_FLOAT64}, {"i1", PLY_INT8},   {"i2", PLY_INT16},  {"i4", PLY_INT32},
                 {"i8", PLY_INT64},   {"u1", PLY_UINT8},   {"u2", PLY_UINT16}, {"u4", PLY_UINT32}, {"u8", PLY_UINT64}};
    array->values.encoding = description[0] == '>' ? PLY_BIG_ENDIAN : PLY_LITTLE_ENDIAN;
    for (size_t i = 0; description[0] && i < sizeof types / sizeof *types; i++) {
        if (strncmp(description + 1, types[i].name, 2) == 0 && strcspn(description, "'\"") == 3) {
            array->type = types[i].type;
            return true;
        }
    }
    return error_set(error, ERROR_INVALID, "the array must hold float32, float64 or integers; use astype(\"float32\")");
}

static void read_shape(const char *text, bool is_by_columns, npy_array *array) {
    size_t *shape = array->shape;
    (void)snprintf(array->shape_text, sizeof array->shape_text, "%.*s)", (int)strcspn(text, ")"), text);
    shape[0] = shape[1] = shape[2] = 1;
    text += text[0] == '(';
    while (array->rank < 3 && isdigit((unsigned char)text[0])) {
        char *rest = NULL;
        shape[array->rank++] = strtoull(text, &rest, 10);
        text = rest + strspn(rest, "L, ");
    }
    array->rank = text[0] == ')' ? array->rank : 0;
    array->strides[0] = is_by_columns ? 1 : shape[1] * shape[2];
    array->strides[1] = is_by_columns ? shape[0] : shape[2];
    array->strides[2] = is_by_columns ? shape[0] * shape[1] : 1;
}

static bool refuse_cut_off(kiln_error *error) {
    return error_set(error, ERROR_INVALID, "the file is cut off; save or copy it again");
}

bool npy_open(byte_span file, npy_array *out, kiln_error *error) {
    if (file.size < LENGTH_AT + sizeof(uint32_t)) {
        return refuse_cut_off(error);
    }
    *out = (npy_array){0};
    ply_cursor *cursor = &out->values;
    *cursor = (ply_cursor){.at = file.data + LENGTH_AT, .end = file.data + file.size, .encoding = PLY_LITTLE_ENDIAN};
    uint32_t length = (uint32_t)ply_next(cursor, file.data[VERSION_AT] == 1 ? PLY_UINT16 : PLY_UINT32);
    const uint8_t *text = cursor->at;
    if (!ply_skip(cursor, PLY_UINT8, length)) {
        return refuse_cut_off(error);
    }
    char header[LONGEST_HEADER + 1] = {0};
    memcpy(header, text, length < LONGEST_HEADER ? length : LONGEST_HEADER);
    read_shape(value_of(header, "shape"), value_of(header, "fortran_order")[0] == 'T', out);
    return read_type(value_of(header, "descr"), out, error);
}

bool npy_check_whole(const npy_array *array, kiln_error *error) {
    size_t bytes = array->shape[0] * array->shape[1] * array->shape[2] * ply_type_size(array->type);
    return bytes <= (size_t)(array->values.end - array->values.at) || refuse_cut_off(error);
}
