#include "core/device/cpu/noise.h"

#include "core/base/parallel.h"

enum {
    PIXELS_FOR_A_THREAD = 1 << 14
};

static void measure_row(void *context, size_t row) {
    const noise_map *map = context;
    for (size_t pixel = row * map->width; pixel < (row + 1) * map->width; pixel++) {
        noise_measure(map, (uint32_t)pixel);
    }
}

static void fill_level(const noise_map *map, uint32_t level) {
    for (uint32_t cell = 0; cell < CELLS_ALONG(map->width, level) * CELLS_ALONG(map->height, level); cell++) {
        cell_children children =
            cells_below(CELLS_ALONG(map->width, level - 1), CELLS_ALONG(map->height, level - 1), cell);
        noise_cell sum = {0, 0};
        for (uint32_t i = 0; i < 4 && i < children.count; i++) {
            sum = cell_add(sum, map->levels[level - 1][children.indices[i]]);
        }
        map->levels[level][cell] = sum;
    }
}

static void decide_row(void *context, size_t row) {
    const noise_map *map = context;
    for (size_t pixel = row * map->width; pixel < (row + 1) * map->width; pixel++) {
        noise_decide(map, (uint32_t)pixel);
    }
}

void noise_decide_all(const noise_map *map) {
    unsigned threads = map->width * map->height <= PIXELS_FOR_A_THREAD ? 1 : 0;
    parallel_for(map->height, threads, measure_row, (void *)map);
    for (uint32_t level = 1; level < NOISE_LEVELS; level++) {
        fill_level(map, level);
    }
    parallel_for(map->height, threads, decide_row, (void *)map);
}

uint32_t noise_list_unfinished(const noise_pixel *pixels, uint32_t first, uint32_t count, uint32_t *list) {
    uint32_t listed = 0;
    for (uint32_t pixel = first; pixel < first + count; pixel++) {
        if (!pixels[pixel].rests) {
            list[listed++] = pixel;
        }
    }
    return listed;
}
