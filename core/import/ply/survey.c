#include "core/import/ply/layout.h"

#include <inttypes.h>

bool ply_blame_row(const ply_layout *layout, const ply_element *element, uint64_t row, const uint8_t *at,
                   kiln_error *error) {
    int shown = text_shown_length(element->name);
    if (layout->body.encoding != PLY_ASCII) {
        return error_prefix(error, "%.*s %" PRIu64, shown, element->name.data, row);
    }
    size_t line = 1;
    for (const uint8_t *byte = layout->file.data; byte < at; byte++) {
        line += *byte == layout->line_end;
    }
    return error_prefix(error, "%.*s %" PRIu64 ", on line %zu", shown, element->name.data, row, line);
}

static bool refuse_cut_off(const ply_element *element, kiln_error *error) {
    return error_set(error, ERROR_INVALID, "the file is cut off here, though its header counts %" PRIu64,
                     element->row_count);
}

static bool skip_property(ply_cursor *cursor, const ply_element *element, ply_property *property, kiln_error *error) {
    uint32_t count = 1;
    if (property->length_type) {
        if (!ply_has_next(*cursor, property->length_type)) {
            return refuse_cut_off(element, error);
        }
        double length = ply_next(cursor, property->length_type);
        if (!(length >= 0 && length <= UINT32_MAX) || length != (uint32_t)length) {
            return error_set(error, ERROR_INVALID, "the length of a list is %g; check the header's counts and types",
                             length);
        }
        count = (uint32_t)length;
        property->longest = count > property->longest ? count : property->longest;
        property->items_past_second += count > 2 ? count - 2 : 0;
    }
    return ply_skip(cursor, property->type, count) || refuse_cut_off(element, error);
}

/* A row may run over several lines, but one that stops within a line has other values than the header says. */
static bool check_line_ends(const ply_layout *layout, const ply_cursor *cursor, kiln_error *error) {
    for (const uint8_t *at = cursor->at; at < cursor->end && *at != layout->line_end; at++) {
        if (!text_is_space(*at)) {
            return error_set(error, ERROR_INVALID, "the number of values is not what the header's properties call for");
        }
    }
    return true;
}

size_t ply_row_bytes(const ply_element *element, ply_encoding encoding) {
    size_t row_bytes = 0;
    for (size_t i = 0; i < element->property_count; i++) {
        if (encoding == PLY_ASCII || element->properties[i].length_type) {
            return 0;
        }
        row_bytes += ply_type_size(element->properties[i].type);
    }
    return row_bytes;
}

/* Returns how many rows could be passed without looking at them. */
static uint64_t skip_fixed_rows(ply_cursor *cursor, const ply_element *element) {
    size_t row_bytes = ply_row_bytes(element, cursor->encoding);
    if (row_bytes == 0) {
        return element->property_count ? 0 : element->row_count;
    }
    uint64_t present = (size_t)(cursor->end - cursor->at) / row_bytes;
    uint64_t rows = present < element->row_count ? present : element->row_count;
    cursor->at += rows * row_bytes;
    return rows;
}

static bool skip_element(const ply_layout *layout, const ply_element *element, ply_cursor *position,
                         kiln_error *error) {
    ply_cursor cursor = *position;
    for (uint64_t row = skip_fixed_rows(&cursor, element); row < element->row_count; row++) {
        bool ok = true;
        for (size_t i = 0; ok && i < element->property_count; i++) {
            ok = skip_property(&cursor, element, &element->properties[i], error);
        }
        if (!ok || (cursor.encoding == PLY_ASCII && !check_line_ends(layout, &cursor, error))) {
            return ply_blame_row(layout, element, row, cursor.at, error);
        }
    }
    *position = cursor;
    return true;
}

static void note_open_end(ply_layout *layout, const ply_element *last) {
    const uint8_t *start = layout->body.end;
    while (!text_is_space(start[-1])) {
        start--;
    }
    layout->open_property = &last->properties[last->property_count - 1];
    layout->open_word = (byte_span){start, (size_t)(layout->body.end - start)};
}

bool ply_survey(ply_layout *layout, kiln_error *error) {
    ply_cursor cursor = layout->body;
    for (size_t i = 0; i < layout->element_count; i++) {
        ply_element *element = &layout->elements[i];
        element->rows = cursor;
        if (!skip_element(layout, element, &cursor, error)) {
            return false;
        }
        if (cursor.encoding == PLY_ASCII && cursor.at == cursor.end && cursor.at != element->rows.at) {
            note_open_end(layout, element);
        }
    }
    size_t left_over = (size_t)(cursor.end - cursor.at);
    if (ply_next_word(&cursor).size > 0) {
        return error_set(error, ERROR_INVALID,
                         "the file holds %zu bytes more than its header accounts for; check the counts and types there",
                         left_over);
    }
    return true;
}
