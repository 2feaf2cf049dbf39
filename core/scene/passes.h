/* The images that a frame can have, and the files that each can become. */
#pragma once

#include "core/base/error.h"

#include <stdint.h>

typedef enum {
    PASS_COLOR,
    PASS_DEPTH,
    PASS_NORMAL,
    PASS_ALBEDO,
    PASS_POSITION,
    PASS_OBJECT_ID,
    PASS_INSTANCE_ID,
    PASS_MATERIAL_ID,
    PASS_COUNT,
} pass_kind;

/* A set of passes has the bit 1 << pass for each. */
enum {
    PASSES_OF_DATA = (1 << PASS_COUNT) - 1 - (1 << PASS_COLOR),
    PASSES_OF_IDS = 1 << PASS_OBJECT_ID | 1 << PASS_INSTANCE_ID | 1 << PASS_MATERIAL_ID,
};

typedef enum {
    FORMAT_NPY, /* Any other can be made from it. */
    FORMAT_PNG, /* Of 8 bits, but of 16 for depth and IDs. */
    FORMAT_PNG16,
    FORMAT_EXR,
    FORMAT_COUNT,
} image_format;

/* In the order of their enums, then NULL. */
extern const char *const PASS_NAMES[];
extern const char *const FORMAT_NAMES[];

static inline bool passes_have(uint32_t passes, pass_kind pass) {
    return passes >> pass & 1;
}

/* Without the dot. */
const char *format_extension(image_format format);
const char *format_media_type(image_format format);

/* FORMAT_PNG where FORMAT_PNG16 would be the same file, and otherwise `format`. */
image_format pass_format(pass_kind pass, image_format format);
/* ERROR_INVALID if no such file can hold the pass. */
bool pass_check_format(pass_kind pass, image_format format, kiln_error *error);
