#include "core/kernel/sampler.h"
#include "tests/unit/core/document_checks.h"
#include "tests/unit/core/statistics.h"

/* Dimension d is number d % 4 of set d / 4. */
static float number(uint32_t seed, uint32_t pixel, uint32_t sample, uint32_t dimension) {
    sample_set u = sampler_draw(sampler_pixel_key(seed, pixel), sample, dimension / 4);
    const float numbers[4] = {u.first.x, u.first.y, u.second.x, u.second.y};
    assert_true(numbers[dimension % 4] >= 0 && numbers[dimension % 4] < 1);
    return numbers[dimension % 4];
}

enum {
    MOST_BITS = 10
};

/* Cuts each dimension of a set into 2^bits strata. A run of as many samples as there are boxes puts one in each. */
static void assert_stratified(const int bits[4]) {
    uint32_t count = 1u << (bits[0] + bits[1] + bits[2] + bits[3]);
    const uint32_t starts[] = {0, count, LIMIT_SAMPLES - count};
    for (uint32_t run = 0; run < COUNT(starts); run++) {
        bool taken[1 << MOST_BITS] = {0};
        for (uint32_t i = 0; i < count; i++) {
            uint32_t box = 0;
            for (uint32_t d = 0; d < 4; d++) {
                box = box << bits[d] | (uint32_t)ldexpf(number(run, count, starts[run] + i, 4 * run + d), bits[d]);
            }
            if (taken[box]) {
                fail_msg("two samples share a box with %d, %d, %d and %d bits", bits[0], bits[1], bits[2], bits[3]);
            }
            taken[box] = true;
        }
    }
}

static void each_pair_is_a_net_in_base_2(void **state) {
    (void)state;
    for (int x = 0; x <= MOST_BITS; x++) {
        for (int y = 0; x + y <= MOST_BITS; y++) {
            assert_stratified((int[]){x, y, 0, 0});
            assert_stratified((int[]){0, 0, x, y});
        }
    }
}

static void each_set_is_a_net_in_base_4(void **state) {
    (void)state;
    for (int i = 0; i < 6 * 6 * 6 * 6; i++) {
        const int bits[4] = {2 * (i % 6), 2 * (i / 6 % 6), 2 * (i / 36 % 6), 2 * (i / 216)};
        if (bits[0] + bits[1] + bits[2] + bits[3] <= MOST_BITS) {
            assert_stratified(bits);
        }
    }
}

/* How the second of two numbers differs from the first. */
typedef struct {
    const char *name;
    uint32_t seed, pixel, dimension;
} neighbour;

static const neighbour NEIGHBOURS[] = {
    {"the next seed", 1, 0, 0}, {"a far seed", 1u << 31, 0, 0}, {"the next pixel", 0, 1, 0},
    {"the next set", 0, 0, 4},  {"another set", 0, 0, 11},      {"the next seed and last pixel", 1, UINT32_MAX, 0},
};

typedef struct {
    neighbour other;
    uint32_t drawn;
} pair_source;

/* Each pair comes from a pixel of its own. */
static bool draw_pair(void *context, vec2 *out) {
    pair_source *source = context;
    uint32_t pixel = 2 * source->drawn++;
    uint32_t sample = source->drawn % 3;
    *out = v2(number(7, pixel, sample, 0),
              number(7 + source->other.seed, pixel + source->other.pixel, sample, source->other.dimension));
    return true;
}

static void single_numbers_are_even_and_independent(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(NEIGHBOURS); i++) {
        assert_square_distribution(NEIGHBOURS[i].name,
                                   (square_distribution){draw_pair, even_density, &(pair_source){NEIGHBOURS[i], 0}});
    }
    for (uint32_t dimension = 1; dimension < 4; dimension++) {
        assert_square_distribution(
            "one set", (square_distribution){draw_pair, even_density, &(pair_source){.other.dimension = dimension}});
    }
}

/* Scrambling alone would pass the test above, and still pair the same strata of two sequences with each other. */
static void whole_sequences_are_paired_at_random(void **state) {
    (void)state;
    const int pixels = 2000, samples = 256;
    for (const neighbour *other = NEIGHBOURS; other < NEIGHBOURS + COUNT(NEIGHBOURS); other++) {
        double squares = 0;
        for (int pixel = 0; pixel < pixels; pixel++) {
            double sum = 0;
            for (int sample = 0; sample < samples; sample++) {
                sum += (number(7, pixel, sample, 0) - 0.5) *
                       (number(7 + other->seed, pixel + other->pixel, sample, other->dimension) - 0.5);
            }
            squares += sum * sum;
        }
        /* As a multiple of the variance that white noise would give. Samples 2k and 2k + 1 lie in opposite halves in
         * both sequences, which doubles the 9/16 of it that comes from the leading bits. */
        assert_near(other->name, squares / pixels / (samples / 144.0), 1 + 9.0 / 16, 0.25);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_pair_is_a_net_in_base_2),
        cmocka_unit_test(each_set_is_a_net_in_base_4),
        cmocka_unit_test(single_numbers_are_even_and_independent),
        cmocka_unit_test(whole_sequences_are_paired_at_random),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
