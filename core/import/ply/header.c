#include "core/import/ply/layout.h"
#include "core/import/signature.h"

#include <math.h>

static const char *const encoding_names[] = {
    [PLY_ASCII] = "ascii",
    [PLY_LITTLE_ENDIAN] = "binary_little_endian",
    [PLY_BIG_ENDIAN] = "binary_big_endian",
};

static const struct {
    const char *name, *alias;
    ply_type type;
} type_names[] = {
    {"char", "int8", PLY_INT8},         {"uchar", "uint8", PLY_UINT8},    {"short", "int16", PLY_INT16},
    {"ushort", "uint16", PLY_UINT16},   {"int", "int32", PLY_INT32},      {"uint", "uint32", PLY_UINT32},
    {"int64", "int64", PLY_INT64},      {"uint64", "uint64", PLY_UINT64}, {"float", "float32", PLY_FLOAT32},
    {"double", "float64", PLY_FLOAT64},
};

static bool read_type(byte_span word, ply_type *out, kiln_error *error) {
    for (size_t i = 0; i < sizeof type_names / sizeof *type_names; i++) {
        if (text_word_is(word, type_names[i].name) || text_word_is(word, type_names[i].alias)) {
            *out = type_names[i].type;
            return true;
        }
    }
    return text_refuse_word(word, "a type such as float or int", error);
}

static bool read_format(ply_cursor *line, ply_layout *layout, kiln_error *error) {
    byte_span word = ply_next_word(line);
    for (size_t i = 0; i < sizeof encoding_names / sizeof *encoding_names; i++) {
        if (text_word_is(word, encoding_names[i])) {
            layout->body.encoding = (ply_encoding)i;
            return true;
        }
    }
    return text_refuse_word(word, "ascii, binary_little_endian or binary_big_endian", error);
}

static bool read_element(ply_cursor *line, ply_layout *layout, kiln_error *error) {
    if (layout->element_count == PLY_MOST_ELEMENTS) {
        return error_set(error, ERROR_TOO_LARGE, "the limit is %d elements", PLY_MOST_ELEMENTS);
    }
    byte_span name = ply_next_word(line);
    byte_span word = ply_next_word(line);
    double count = 0;
    if (!text_parse_number(word, &count) || !(count >= 0 && count < 0x1p64) || count != floor(count)) {
        return text_refuse_word(word, "a count after the element's name", error);
    }
    layout->elements[layout->element_count++] = (ply_element){
        .name = name,
        .row_count = (uint64_t)count,
        .properties = layout->properties + layout->property_count,
    };
    return true;
}

static bool read_property(ply_cursor *line, ply_layout *layout, kiln_error *error) {
    if (layout->element_count == 0) {
        return error_set(error, ERROR_INVALID, "a property comes before any element");
    }
    if (layout->property_count == PLY_MOST_PROPERTIES) {
        return error_set(error, ERROR_TOO_LARGE, "the limit is %d properties", PLY_MOST_PROPERTIES);
    }
    ply_property *property = &layout->properties[layout->property_count++];
    layout->elements[layout->element_count - 1].property_count++;
    byte_span word = ply_next_word(line);
    if (text_word_is(word, "list")) {
        if (!read_type(ply_next_word(line), &property->length_type, error)) {
            return false;
        }
        word = ply_next_word(line);
    }
    property->name = ply_next_word(line);
    return read_type(word, &property->type, error);
}

/* The first line decides, since a binary body may begin with the byte that would make a last CR into CRLF. */
static uint8_t find_line_end(byte_span file) {
    for (size_t i = 0; i + 1 < file.size && file.data[i] != '\n'; i++) {
        if (file.data[i] == '\r' && !text_is_space(file.data[i + 1])) {
            return '\r';
        }
    }
    return '\n';
}

static bool next_line(ply_layout *layout, ply_cursor *line) {
    ply_cursor *rest = &layout->body;
    *line = (ply_cursor){.at = rest->at, .end = memchr(rest->at, layout->line_end, (size_t)(rest->end - rest->at))};
    if (line->end) {
        rest->at = line->end + 1;
    }
    return line->end != NULL;
}

/* Lines of other kinds are comments, which some exporters do not mark as such. */
bool ply_read_header(byte_span file, ply_layout *layout, kiln_error *error) {
    file = signature_skip_mark(file);
    *layout = (ply_layout){
        .file = file,
        .line_end = find_line_end(file),
        .body = {.at = file.data, .end = file.data + file.size},
    };
    bool has_format = false;
    ply_cursor line;
    for (size_t number = 1; next_line(layout, &line); number++) {
        byte_span keyword = ply_next_word(&line);
        bool ok = true;
        if (text_word_is(keyword, "end_header")) {
            return has_format || error_set(error, ERROR_INVALID, "the PLY header has no format line");
        }
        if (text_word_is(keyword, "format")) {
            ok = has_format = read_format(&line, layout, error);
        } else if (text_word_is(keyword, "element")) {
            ok = read_element(&line, layout, error);
        } else if (text_word_is(keyword, "property")) {
            ok = read_property(&line, layout, error);
        } else if (text_word_is(keyword, "comment") && text_word_is(ply_next_word(&line), "TextureFile")) {
            layout->texture = text_trim((byte_span){line.at, (size_t)(line.end - line.at)});
            layout->texture_count++;
        }
        if (!ok) {
            return error_prefix(error, "line %zu of the PLY header", number);
        }
    }
    return error_set(error, ERROR_INVALID, "the file is cut off: its PLY header has no end_header line");
}
