/* A group of structs, stored with a column for each 32-bit word. A loop over the group's lanes that only calculates is
 * then one that the compiler turns into SIMD, whatever branches it has.
 *
 * For that, the body of EACH_LANE may have no loop that is not unrolled, no call and no member narrower than a word,
 * and may read only from a local variable of the function that it is inlined into. Tables are read by GATHER between
 * two such loops. A body that breaks these rules is still right, but slow; `-fopt-info-vec-missed` tells of it. */
#pragma once

#include "core/device/cpu/lanes.h"

#include <stddef.h>

enum {
    GROUP_SIZE = 32
};

typedef float word_lanes __attribute__((vector_size(4 * LANE_COUNT), may_alias));
typedef float four_words __attribute__((vector_size(16), aligned(4), may_alias));

typedef struct {
    alignas(64) uint32_t of[GROUP_SIZE];
} word_column;

/* A bit for each lane. */
typedef uint64_t lane_set;
#define ALL_LANES (UINT64_MAX >> (64 - GROUP_SIZE))

/* For the members of a type that come before `end`. The rest read as 0. */
#define COLUMNS_BEFORE(type, end)                                                                                      \
    union {                                                                                                            \
        word_column words[offsetof(type, end) / 4];                                                                    \
        __typeof__(type) *kind;                                                                                        \
    }
#define COLUMNS(type)                                                                                                  \
    union {                                                                                                            \
        word_column words[sizeof(type) / 4];                                                                           \
        __typeof__(type) *kind;                                                                                        \
    }

#define WORDS_OF(columns) (columns).words, sizeof(columns).words / sizeof(word_column)
#define TYPE_IN(columns) __typeof__(*(columns).kind)
#define COLUMN(columns, member) (&(columns).words[offsetof(TYPE_IN(columns), member) / 4])

#define LANE(columns, lane) (*(TYPE_IN(columns) *)lane_read(WORDS_OF(columns), lane, (TYPE_IN(columns)[1]){}))
#define SET_LANE(columns, lane, value) lane_write(WORDS_OF(columns), lane, (TYPE_IN(columns)[1]){value})

/* Calls `body` with these arguments and a lane. */
#define EACH_LANE(body, ...)                                                                                           \
    _Pragma("omp simd") for (int lane = 0; lane < GROUP_SIZE; lane++) {                                                \
        body(__VA_ARGS__, lane);                                                                                       \
    }

/* Between the lanes and the items of an array that a column lists. An item has at least four words. */
#define GATHER(columns, array, indices) columns_gather(WORDS_OF(columns), array, sizeof *(array), indices)
#define SCATTER(columns, array, indices) columns_scatter(WORDS_OF(columns), array, sizeof *(array), indices)

KERNEL_FN void *lane_read(const word_column *words, size_t count, int lane, void *value) {
#pragma GCC unroll 64
    for (size_t i = 0; i < count; i++) {
        memcpy((char *)value + 4 * i, &words[i].of[lane], 4);
    }
    return value;
}

KERNEL_FN void lane_write(word_column *words, size_t count, int lane, const void *value) {
#pragma GCC unroll 64
    for (size_t i = 0; i < count; i++) {
        uint32_t word;
        memcpy(&word, (const char *)value + 4 * i, 4);
        words[i].of[lane] = word;
    }
}

/* Takes the lowest out of a set that is not empty. */
KERNEL_FN int lane_set_take(lane_set *set) {
    int lane = __builtin_ctzll(*set);
    *set &= *set - 1;
    return lane;
}

/* The lanes whose bits under `mask` are `bits`. */
KERNEL_FN lane_set column_matches(const word_column *words, uint32_t mask, uint32_t bits) {
    typedef uint32_t lane_bits __attribute__((vector_size(sizeof(word_lanes)), may_alias));
    lane_set set = 0;
    for (int first = 0; first < GROUP_SIZE; first += LANE_COUNT) {
        lane_bits masked = *(const lane_bits *)&words->of[first] & mask;
#if LANE_COUNT == 16
        set |= (lane_set)_mm512_cmpeq_epi32_mask((__m512i)masked, _mm512_set1_epi32((int)bits)) << first;
#else
        set |= (lane_set)SIMD(movemask_ps)((word_lanes)(masked == bits)) << first;
#endif
    }
    return set;
}

KERNEL_FN lane_set column_equals(const word_column *words, uint32_t value) {
    return column_matches(words, UINT32_MAX, value);
}

KERNEL_FN lane_set column_differs(const word_column *words, uint32_t value) {
    return ALL_LANES & ~column_equals(words, value);
}

/* Within each run of four lanes. */
KERNEL_FN void transpose_fours(const word_lanes in[4], word_lanes out[4]) {
    word_lanes low[2] = {SIMD(unpacklo_ps)(in[0], in[1]), SIMD(unpacklo_ps)(in[2], in[3])};
    word_lanes high[2] = {SIMD(unpackhi_ps)(in[0], in[1]), SIMD(unpackhi_ps)(in[2], in[3])};
    out[0] = SIMD(shuffle_ps)(low[0], low[1], 0x44);
    out[1] = SIMD(shuffle_ps)(low[0], low[1], 0xee);
    out[2] = SIMD(shuffle_ps)(high[0], high[1], 0x44);
    out[3] = SIMD(shuffle_ps)(high[0], high[1], 0xee);
}

/* Four words from every fourth item. */
KERNEL_FN word_lanes fours_load(char *const *items, size_t word) {
#define FOUR(i) (*(four_words *)(items[i] + 4 * word))
#if LANE_COUNT == 16
    word_lanes half = _mm512_insertf32x4(_mm512_castps128_ps512(FOUR(0)), FOUR(4), 1);
    return _mm512_insertf32x4(_mm512_insertf32x4(half, FOUR(8), 2), FOUR(12), 3);
#elif LANE_COUNT == 8
    return _mm256_insertf128_ps(_mm256_castps128_ps256(FOUR(0)), FOUR(4), 1);
#else
    return FOUR(0);
#endif
}

KERNEL_FN void fours_store(char *const *items, size_t word, word_lanes fours) {
#if LANE_COUNT == 16
    FOUR(0) = _mm512_castps512_ps128(fours);
    FOUR(4) = _mm512_extractf32x4_ps(fours, 1);
    FOUR(8) = _mm512_extractf32x4_ps(fours, 2);
    FOUR(12) = _mm512_extractf32x4_ps(fours, 3);
#elif LANE_COUNT == 8
    FOUR(0) = _mm256_castps256_ps128(fours);
    FOUR(4) = _mm256_extractf128_ps(fours, 1);
#else
    FOUR(0) = fours;
#endif
#undef FOUR
}

/* Words go four at a time, and the last four may overlap those before. */
KERNEL_FN void columns_move(word_column *words, size_t count, char *array, size_t stride, const word_column *indices,
                            bool inwards) {
#pragma GCC unroll 1
    for (int first = 0; first < GROUP_SIZE; first += LANE_COUNT) {
        char *items[LANE_COUNT];
#pragma GCC unroll 16
        for (int i = 0; i < LANE_COUNT; i++) {
            items[i] = array + indices->of[first + i] * stride;
            __asm__("" : "+r"(items[i])); /* Taking addresses out of SIMD lanes costs more than it saves. */
        }
        for (size_t next = 0; next < count; next += 4) {
            size_t word = next + 4 <= count ? next : count - 4;
            word_lanes in[4], out[4];
            for (int i = 0; i < 4; i++) {
                in[i] = inwards ? fours_load(&items[i], word) : *(word_lanes *)&words[word + i].of[first];
            }
            transpose_fours(in, out);
            for (int i = 0; i < 4; i++) {
                if (inwards) {
                    *(word_lanes *)&words[word + i].of[first] = out[i];
                } else {
                    fours_store(&items[i], word, out[i]);
                }
            }
        }
    }
}

KERNEL_FN void columns_gather(word_column *words, size_t count, const void *array, size_t stride,
                              const word_column *indices) {
    columns_move(words, count, (char *)array, stride, indices, true);
}

KERNEL_FN void columns_scatter(word_column *words, size_t count, void *array, size_t stride,
                               const word_column *indices) {
    columns_move(words, count, array, stride, indices, false);
}

/* From the first of `count` numbers on. Lanes past the last repeat it, and so do its work again. */
KERNEL_FN void column_fill(word_column *words, const uint32_t *list, size_t count) {
    if (count >= GROUP_SIZE) {
        memcpy(words->of, list, sizeof words->of);
        return;
    }
    for (size_t lane = 0; lane < GROUP_SIZE; lane++) {
        words->of[lane] = list[lane < count ? lane : count - 1];
    }
}
