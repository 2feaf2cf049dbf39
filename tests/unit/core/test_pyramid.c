#include "core/flatten/pyramid.h"
#include "tests/unit/core/document_checks.h"
#include "tests/unit/core/statistics.h"

#include <stdlib.h>

static const uint32_t SIZES[][2] = {{1, 1}, {1, 2}, {1, 37}, {37, 1}, {2, 2}, {3, 5}, {64, 64}, {65, 2}, {127, 129}};

typedef struct {
    uint32_t width, height;
    vec4 *blocks;
} weighted_grid;

/* Small whole numbers, which floats add exactly. Many are 0, but not the first. */
static float weight_at(const void *context, uint32_t column, uint32_t row) {
    (void)context;
    return max_f((float)((hash_bits(column * 1000 + row) + 8) % 16) - 5, 0);
}

static weighted_grid grid_of(const uint32_t size[2]) {
    weighted_grid grid = {size[0], size[1], test_calloc(pyramid_block_count(size[0], size[1]), sizeof(vec4))};
    pyramid_build(grid.blocks, grid.width, grid.height, weight_at, NULL);
    return grid;
}

static float plain_sum(const weighted_grid *grid, uint32_t level, uint32_t column, uint32_t row) {
    float sum = 0;
    for (uint32_t y = row << level; y < (row + 1) << level && y < grid->height; y++) {
        for (uint32_t x = column << level; x < (column + 1) << level && x < grid->width; x++) {
            sum += weight_at(NULL, x, y);
        }
    }
    return sum;
}

static void every_cell_is_the_sum_of_the_weights_under_it(void **state) {
    (void)state;
    for (size_t size = 0; size < COUNT(SIZES); size++) {
        weighted_grid grid = grid_of(SIZES[size]);
        const vec4 *block = grid.blocks;
        for (uint32_t level = pyramid_level_count(grid.width, grid.height); level--;) {
            for (uint32_t y = 0; y << level < grid.height; y += 2) {
                for (uint32_t x = 0; x << level < grid.width; x += 2) {
                    vec4 sums = {v3(plain_sum(&grid, level, x, y), plain_sum(&grid, level, x + 1, y),
                                    plain_sum(&grid, level, x, y + 1)),
                                 plain_sum(&grid, level, x + 1, y + 1)};
                    assert_memory_equal(block++, &sums, sizeof sums);
                }
            }
        }
        assert_int_equal(block - grid.blocks, pyramid_block_count(grid.width, grid.height));
        test_free(grid.blocks);
    }
}

static void the_kernels_builder_gives_the_same_blocks(void **state) {
    (void)state;
    enum {
        SIDE = 8
    };
    float weights[SIDE * SIDE];
    for (uint32_t i = 0; i < COUNT(weights); i++) {
        weights[i] = weight_at(NULL, i % SIDE, i / SIDE);
    }
    vec4 blocks[(SIDE * SIDE - 1) / 3];
    pyramid_fill_small(blocks, weights, SIDE);
    weighted_grid grid = grid_of((uint32_t[]){SIDE, SIDE});
    assert_int_equal(pyramid_block_count(SIDE, SIDE), COUNT(blocks));
    assert_memory_equal(blocks, grid.blocks, sizeof blocks);
    test_free(grid.blocks);
}

/* Returns the index of a quarter of a cell, so that what is left of the numbers is tested too. */
static size_t pick_quarter(const weighted_grid *grid, vec2 u) {
    pyramid_cell cell = pyramid_pick(grid->blocks, grid->width, grid->height, u);
    assert_true(cell.column < grid->width && cell.row < grid->height && weight_at(NULL, cell.column, cell.row) > 0);
    assert_true(cell.u.x >= 0 && cell.u.x < 1 && cell.u.y >= 0 && cell.u.y < 1);
    return 4 * ((size_t)cell.row * grid->width + cell.column) + (cell.u.x < 0.5f) + (cell.u.y < 0.5f ? 2 : 0);
}

static void cells_are_picked_by_weight(void **state) {
    (void)state;
    for (size_t size = 0; size < COUNT(SIZES); size++) {
        weighted_grid grid = grid_of(SIZES[size]);
        size_t quarters = 4 * (size_t)grid.width * grid.height;
        size_t picks = 20000 + 30 * quarters;
        double total = plain_sum(&grid, 16, 0, 0);
        double *observed = test_calloc(quarters, sizeof *observed);
        double *expected = test_calloc(quarters, sizeof *expected);
        for (uint32_t i = 0; i < quarters; i++) {
            expected[i] = (double)picks * weight_at(NULL, i / 4 % grid.width, i / 4 / grid.width) / (4 * total);
        }
        for (size_t i = 0; i < picks; i++) {
            observed[pick_quarter(&grid, random_in_square())]++;
        }
        assert_counts("picks", observed, expected, quarters);
        for (int corner = 0; corner < 4; corner++) {
            pick_quarter(&grid, v2(corner & 1 ? BELOW_ONE : 0, corner & 2 ? BELOW_ONE : 0));
        }
        test_free(observed);
        test_free(expected);
        test_free(grid.blocks);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_cell_is_the_sum_of_the_weights_under_it),
        cmocka_unit_test(the_kernels_builder_gives_the_same_blocks),
        cmocka_unit_test(cells_are_picked_by_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
