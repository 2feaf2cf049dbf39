/* Reading a formula's input images. A read beyond an edge gives the pixel at that edge. */
#pragma once

#include "core/expr/context.h"
#include "core/expr/real.h"
#include "core/expr/tape.h"

KERNEL_FN const formula_image *expr_image_of(const expr_context *at, uint32_t detail) {
    return &at->inputs[detail % EXPR_MOST_INPUTS];
}

KERNEL_FN const expr_real *expr_plane(const formula_image *image, uint32_t channel) {
    return (const expr_real *)image->planes +
           (size_t)image->width * image->height * (image->channels > 1 ? channel : 0);
}

KERNEL_FN int32_t expr_index(expr_real place, uint32_t size) {
    expr_real last = (expr_real)(int32_t)(size - 1);
    place = place > 0 ? place : 0;
    return (int32_t)(place < last ? place : last);
}

KERNEL_FN expr_real expr_read(const formula_image *image, uint32_t channel, expr_real column, expr_real row) {
    int32_t index = expr_index(row, image->height) * (int32_t)image->width + expr_index(column, image->width);
    return expr_plane(image, channel)[index];
}

KERNEL_FN expr_real expr_texel(const expr_context *at, uint32_t detail, expr_real column, expr_real row) {
    return expr_read(expr_image_of(at, detail), detail >> EXPR_CHANNEL_SHIFT & 3, column, row);
}

KERNEL_FN expr_real expr_texel_alpha(const expr_context *at, uint32_t detail, expr_real column, expr_real row) {
    const formula_image *image = expr_image_of(at, detail);
    return image->channels == 4 ? expr_read(image, 3, column, row) : 1;
}

KERNEL_FN int32_t expr_within(int32_t index, uint32_t size) {
    index = index > 0 ? index : 0;
    return index < (int32_t)size ? index : (int32_t)size - 1;
}

KERNEL_FN expr_real expr_combine(expr_real a, expr_real b, expr_op how) {
    if (how == EXPR_ADD) {
        return a + b;
    }
#if __CUDA_ARCH__ >= 800 && !EXPR_IN_DOUBLE
    if (how == EXPR_MIN) {
        asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    } else {
        asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    }
    return a;
#else
    return (how == EXPR_MIN ? a < b : a > b) || isnan(a) ? a : b;
#endif
}

/* The mean, least or greatest of a square of pixels. Summing each row apart keeps the rounding small. */
KERNEL_FN expr_real expr_window(const expr_context *at, uint32_t detail, expr_real column, expr_real row, expr_op how) {
    const formula_image *image = expr_image_of(at, detail);
    const expr_real *plane = expr_plane(image, detail >> EXPR_CHANNEL_SHIFT & 3);
    int32_t radius = (int32_t)(detail >> EXPR_RADIUS_SHIFT);
    int32_t i = expr_index(column, image->width), j = expr_index(row, image->height);
    expr_real nothing = how == EXPR_ADD ? 0 : plane[j * (int32_t)image->width + i];
    expr_real total = nothing;
    for (int32_t dy = -radius; dy <= radius; dy++) {
        const expr_real *line = plane + (size_t)expr_within(j + dy, image->height) * image->width;
        expr_real part = nothing;
        for (int32_t dx = -radius; dx <= radius; dx++) {
            part = expr_combine(part, line[expr_within(i + dx, image->width)], how);
        }
        total = expr_combine(total, part, how);
    }
    return how == EXPR_ADD ? total / (expr_real)((2 * radius + 1) * (2 * radius + 1)) : total;
}
