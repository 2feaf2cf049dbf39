/* What a formula can know besides its operands. */
#pragma once

#include <stdint.h>

/* Whole planes, one after another, with row 0 at the top: float or double, as the formula's precision is. */
typedef struct {
    uint32_t width, height;
    uint32_t channels; /* 1 for grey, 3, or 4 with alpha last. */
    const void *planes;
} formula_image;

typedef struct {
    float facts[8]; /* The picture's width and height; or a surface's u, v, position and normal. */
    uint32_t seed;
    const formula_image *inputs;
} expr_context;
