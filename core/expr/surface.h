/* A formula as a texture: the machine with a tile of one point, for the path tracer to call. */
#pragma once

#define EXPR_IN_DOUBLE 0
#define EXPR_COLUMNS 1
#define EXPR_ROWS 1
#define EXPR_LANES 1
#include "core/expr/machine.h"

/* The tape was compiled for EXPR_ON_SURFACE. A scalar comes back in all three channels. It may be NaN. */
KERNEL_CALL rgb expr_surface_value(const expr_word *words, vec2 uv, vec3 position, vec3 normal) {
    expr_context context = {{uv.x, uv.y, position.x, position.y, position.z, normal.x, normal.y, normal.z}, 0, NULL};
    expr_row slots[EXPR_SURFACE_SLOTS];
    /* No word reads the table, so any will do. */
    expr_machine machine = {&context, slots, slots + EXPR_NEAR_SLOTS, context.facts, 0, 0, 0, 0};
    expr_header header = expr_header_of(words);
    const expr_word *next = words + header.pixel_program;
    rgb color = v3_all(0);
    for (uint32_t channel = 0; channel < header.channels; channel++) {
        expr_tile a = KERNEL_ZEROS;
        next = expr_run(&machine, next, &a);
        float value = a.rows[0].at[0];
        color = v3(channel < 1 ? value : color.x, channel < 2 ? value : color.y, value);
    }
    return color;
}
