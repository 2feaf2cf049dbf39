/* Tells what a file is from its first bytes, so that a wrong one is refused by name. */
#pragma once

#include "core/base/file.h"

typedef enum {
    SIGNATURE_OTHER,
    SIGNATURE_PLY,
    SIGNATURE_GLTF,
    SIGNATURE_OBJ,
    SIGNATURE_STL,
    SIGNATURE_NPY,
    SIGNATURE_PNG,
    SIGNATURE_JPEG,
    SIGNATURE_RADIANCE,
    SIGNATURE_EXR,
} file_format;

file_format signature_format(byte_span file);

/* Says what the file is and, with `wanted`, what it should be. Returns false. */
bool signature_refuse(byte_span file, const char *wanted, kiln_error *error);

/* The file less its UTF-8 byte-order mark, if it has one. */
byte_span signature_skip_mark(byte_span file);

enum {
    STL_HEADER_BYTES = 84,
    STL_TRIANGLE_BYTES = 50,
};

/* Both are for SIGNATURE_STL. A binary file has its whole header, which ends in its count of triangles. */
bool signature_stl_is_binary(byte_span file);
uint32_t signature_stl_count(byte_span file);
