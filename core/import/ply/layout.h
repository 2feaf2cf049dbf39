/* What a PLY file holds and where: tables called elements, whose columns are called properties. It knows nothing of
 * meshes. Everything points into the file. */
#pragma once

#include "core/import/ply/cursor.h"

enum {
    PLY_MOST_ELEMENTS = 64,
    PLY_MOST_PROPERTIES = 1024, /* Of all elements together. */
};

typedef struct {
    byte_span name;
    ply_type type;
    ply_type length_type; /* PLY_NO_TYPE unless it is a list. */
    /* Found by ply_survey, for lists: */
    uint32_t longest;
    uint64_t items_past_second; /* Over all rows. A polygon or a strip has a triangle for each. */
} ply_property;

typedef struct {
    byte_span name;
    uint64_t row_count;
    ply_property *properties;
    size_t property_count;
    ply_cursor rows; /* At the first row; found by ply_survey. */
} ply_element;

typedef struct {
    byte_span file;
    uint8_t line_end; /* '\n', or '\r' in a file that uses it alone. */
    ply_cursor body;
    ply_element elements[PLY_MOST_ELEMENTS];
    size_t element_count;
    ply_property properties[PLY_MOST_PROPERTIES];
    size_t property_count;
    byte_span texture; /* The last that a "comment TextureFile" line names. */
    size_t texture_count;
    /* Found by ply_survey, if text stops right after a value, which may thus have lost digits: */
    const ply_property *open_property;
    byte_span open_word;
} ply_layout;

bool ply_read_header(byte_span file, ply_layout *layout, kiln_error *error);

/* Walks the body without storing it. Afterwards every value that the header promises is known to be there, and every
 * list's length to be a uint32_t. */
bool ply_survey(ply_layout *layout, kiln_error *error);

/* 0 unless the rows are binary and all of one size. */
size_t ply_row_bytes(const ply_element *element, ply_encoding encoding);

/* Prefixes the error with the row, and in text with the line that holds `at`. Returns false. */
bool ply_blame_row(const ply_layout *layout, const ply_element *element, uint64_t row, const uint8_t *at,
                   kiln_error *error);
