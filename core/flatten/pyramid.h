/* Builds the 4-to-1 pyramid of core/kernel/pyramid.h at any size. A kernel builds its small squares itself, unrolled
 * so that they stay in registers. */
#pragma once

#include "core/kernel/pyramid.h"

#include <stddef.h>

size_t pyramid_block_count(uint32_t width, uint32_t height);

typedef float (*pyramid_weigher)(const void *context, uint32_t column, uint32_t row);

/* `blocks` must start as zeros. */
void pyramid_build(vec4 *blocks, uint32_t width, uint32_t height, pyramid_weigher weight_at, const void *context);
