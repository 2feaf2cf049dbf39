/* A compiled formula. Its words hold no pointers, so they can be copied to a file or a device. */
#pragma once

#include <stdalign.h>
#include <stdint.h>

typedef enum {
    EXPR_SINGLE,
    EXPR_DOUBLE,
} expr_precision;

typedef struct {
    alignas(8) uint32_t code;
    uint32_t operand;
} expr_word;

typedef struct {
    const expr_word *words;
    uint32_t word_count;
    uint32_t channels; /* Of its result: 1 or 3. */
    uint32_t slots;    /* The most values that it keeps at once. */
    uint32_t cost;     /* Of one pixel, in additions; it sizes launches. */
} expr_tape;
