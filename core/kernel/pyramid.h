/* The 4-to-1 pyramid: a grid of weights, and above it ever smaller grids of the sums of 2 x 2 cells.
 *
 * A level is stored as its 2 x 2 blocks, row by row, each a vec4 of its upper left, upper right, lower left and lower
 * right cells. Cells past an odd edge are 0. The single block of the top level comes first. */
#pragma once

#include "core/kernel/sampler.h"
#include "core/kernel/unbranched.h"

KERNEL_FN uint32_t pyramid_level_count(uint32_t width, uint32_t height) {
    uint32_t count = 1;
    while (((width - 1) | (height - 1)) >> count) {
        count++;
    }
    return count;
}

/* The blocks along one side of a level. Level 0 is the grid itself. */
KERNEL_FN uint32_t pyramid_blocks(uint32_t side, uint32_t level) {
    return ((side - 1) >> (level + 1)) + 1;
}

typedef struct {
    uint32_t column, row;
    vec2 u; /* What is left of the random numbers. */
    float weight;
} pyramid_cell;

/* The first of two weights is chosen if `place` is below `border`. */
typedef struct {
    float place, border;
    float weight;
    float u; /* What is left of the random number. */
} pyramid_choice;

KERNEL_FN pyramid_choice pyramid_choose(float first, float second, float u) {
    float place = unfused(u, first + second);
    float border = if_below(0, second, first, INFINITY); /* Rounding must never lead to an empty cell. */
    float weight = if_below(place, border, first, second);
    pyramid_choice result = {place, border, weight,
                             min_f(if_below(place, border, place, place - first) / weight, BELOW_ONE)};
    return result;
}

/* Goes one level down, into the block that lies under the cell. */
KERNEL_FN pyramid_cell pyramid_descend(pyramid_cell cell, vec4 block) {
    pyramid_choice down = pyramid_choose(block.xyz.x + block.xyz.y, block.xyz.z + block.w, cell.u.y);
    pyramid_choice across = pyramid_choose(if_below(down.place, down.border, block.xyz.x, block.xyz.z),
                                           if_below(down.place, down.border, block.xyz.y, block.w), cell.u.x);
    pyramid_cell result = {2 * cell.column + !(across.place < across.border),
                           2 * cell.row + !(down.place < down.border), v2(across.u, down.u), across.weight};
    return result;
}

/* Picks a cell in proportion to its weight, keeping nearby numbers together (Clarberg et al. 2005). */
KERNEL_FN pyramid_cell pyramid_pick(const vec4 *blocks, uint32_t width, uint32_t height, vec2 u) {
    pyramid_cell cell = {0, 0, u, 0};
    KERNEL_ROLLED
    for (uint32_t level = pyramid_level_count(width, height); level--;) {
        uint32_t columns = pyramid_blocks(width, level);
        cell = pyramid_descend(cell, blocks[cell.row * columns + cell.column]);
        blocks += (size_t)columns * pyramid_blocks(height, level);
    }
    return cell;
}

/* These two are for a square whose side is a small power of two. */
KERNEL_FN pyramid_cell pyramid_pick_small(const vec4 *blocks, uint32_t side, vec2 u) {
    pyramid_cell cell = {0, 0, u, 0};
    KERNEL_UNROLL
    for (uint32_t across = 1; across < side; across *= 2) {
        cell = pyramid_descend(cell, blocks[(across * across - 1) / 3 + cell.row * across + cell.column]);
    }
    return cell;
}

/* It uses `weights` up. */
KERNEL_FN void pyramid_fill_small(vec4 *blocks, float *weights, int side) {
    KERNEL_UNROLL
    for (int across = side / 2; across; across /= 2) {
        KERNEL_UNROLL
        for (int i = 0; i < across * across; i++) {
            const float *upper = &weights[i / across * 4 * across + i % across * 2];
            const float *lower = upper + across + across;
            vec4 block = {v3(upper[0], upper[1], lower[0]), lower[1]};
            blocks[(across * across - 1) / 3 + i] = block;
            weights[i] = (block.xyz.x + block.xyz.y) + (block.xyz.z + block.w);
        }
    }
}
