/* PNGs of the passes that are numbers: depth in millimetres, IDs as they are, and normals from -1 to 1. */
#pragma once

#include "core/film/picture.h"

/* `bits` counts only for normals; the rest have 16. An ID that does not fit is ERROR_INVALID. */
bool data_png_encode(const picture *image, pass_kind pass, uint32_t bits, unsigned threads, const byte_sink *out,
                     kiln_error *error);

/* How many pixels show something too far away for its PNG, which has its largest value there. */
size_t data_png_count_too_far(const picture *depth);
