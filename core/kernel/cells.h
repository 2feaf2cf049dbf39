/* One step of a 4-to-1 pyramid whose levels are grids in rows. Cells at an odd edge cover fewer of those below. */
#pragma once

#include "core/kernel/portable.h"

/* The cells along one side of a level. Level 0 is the grid itself. */
#define CELLS_ALONG(side, level) ((((side)-1) >> (level)) + 1)

typedef struct {
    uint32_t count;
    uint32_t indices[4];
} cell_children;

/* `width` and `height` are those of the level below the cell. */
KERNEL_FN cell_children cells_below(uint32_t width, uint32_t height, uint32_t cell) {
    uint32_t left = cell % CELLS_ALONG(width, 1) * 2;
    uint32_t top = cell / CELLS_ALONG(width, 1) * 2;
    uint32_t first = top * width + left;
    bool is_wide = left + 1 < width;
    cell_children result = {(1u + is_wide) * (1u + (top + 1 < height)),
                            {first, first + (is_wide ? 1 : width), first + width, first + width + 1}};
    return result;
}
