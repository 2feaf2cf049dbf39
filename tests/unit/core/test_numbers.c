#include "core/device/number_table.h"
#include "tests/unit/core/document_checks.h"
#include "tests/unit/core/statistics.h"

typedef struct {
    uint32_t vertex, place; /* In vertex_numbers. */
} dimension;

static float number(uint32_t pixel, uint32_t sample, dimension of) {
    vertex_numbers drawn = numbers_draw(number_table(), sampler_pixel_key(5, pixel), sample, of.vertex);
    float u[8];
    static_assert(sizeof u == sizeof drawn, "eight numbers");
    memcpy(u, &drawn, sizeof u);
    assert_true(u[of.place] >= 0 && u[of.place] < 1);
    return u[of.place];
}

/* A run of as many samples as there are boxes puts one in each. */
static void assert_stratified(dimension a, int a_bits, dimension b, int b_bits, uint32_t first_sample) {
    bool taken[TABLE_SAMPLES] = {0};
    for (uint32_t i = 0; i < 1u << (a_bits + b_bits); i++) {
        uint32_t box = (uint32_t)ldexpf(number(3, first_sample + i, a), a_bits) << b_bits |
                       (uint32_t)ldexpf(number(3, first_sample + i, b), b_bits);
        assert_false(taken[box]);
        taken[box] = true;
    }
}

static void each_pair_is_a_net_in_base_2(void **state) {
    (void)state;
    for (uint32_t i = 0; i < 4 * TABLE_VERTICES; i++) {
        dimension x = {i / 4, i % 4 * 2};
        dimension y = {x.vertex, x.place + 1};
        for (int bits = 0; bits <= 12; bits++) {
            assert_stratified(x, bits / 3, y, bits - bits / 3, i % 2 * TABLE_SAMPLES);
        }
    }
}

static void the_leading_sets_are_stratified_together(void **state) {
    (void)state;
    const dimension firsts[] = {{0, 2}, {1, 0}, {3, 0}, {2, 2}};
    for (size_t a = 0; a < COUNT(firsts); a++) {
        for (size_t b = 0; b < a; b++) {
            assert_stratified(firsts[a], 4, firsts[b], 4, 256 * (uint32_t)a);
        }
    }
    for (uint32_t place = 0; place < 4; place++) {
        assert_stratified((dimension){1, place % 2}, 2, (dimension){2, place / 2}, 2, 16 * place);
    }
}

typedef struct {
    dimension a, b;
    uint32_t pixel_step, sample_step;
    uint32_t pixel;
} pair_source;

static bool draw_pair(void *context, vec2 *out) {
    pair_source *of = context;
    of->pixel += 2;
    *out = v2(number(of->pixel, 1, of->a), number(of->pixel + of->pixel_step, 1 + of->sample_step, of->b));
    return true;
}

/* This is why the picture is unbiased, though all pixels share a table. */
static void over_pixels_the_numbers_of_one_sample_are_even_and_independent(void **state) {
    (void)state;
    pair_source sources[] = {{.b = {0, 1}},
                             {.b = {0, 2}},
                             {.a = {1, 3}, .b = {1, 7}},
                             {.b = {1, 0}},
                             {.pixel_step = 1},
                             {.a = {8, 0}, .b = {40, 0}},
                             {.sample_step = TABLE_SAMPLES}};
    for (size_t i = 0; i < COUNT(sources); i++) {
        assert_square_distribution("a pair", (square_distribution){draw_pair, even_density, &sources[i]});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pair_is_a_net_in_base_2),
        cmocka_unit_test(the_leading_sets_are_stratified_together),
        cmocka_unit_test(over_pixels_the_numbers_of_one_sample_are_even_and_independent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
