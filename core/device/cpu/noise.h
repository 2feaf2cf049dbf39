/* Adaptive sampling on the CPU. */
#pragma once

#include "core/kernel/noise.h"

/* Measures each pixel, builds the pyramid, and sets which pixels rest. */
void noise_decide_all(const noise_map *map);
/* Lists the pixels of a run that do not rest, in their order, and returns how many. */
uint32_t noise_list_unfinished(const noise_pixel *pixels, uint32_t first, uint32_t count, uint32_t *list);
