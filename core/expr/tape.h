/* A compiled formula. Its words hold no pointers, so they can be copied to a file or a device.
 *
 * The machine has an accumulator `a` and numbered slots. A word applies an operation to the accumulator and to
 * the word's operand, and may keep the result in a slot. A program is a run of words for each of its values,
 * each ended by EXPR_RETURN.
 *
 * A tape is a header and two programs. What depends on the column alone, or on the row alone, is left to the first, the
 * axis program, which runs once for each index and fills a table. The second runs for each pixel and reads that table.
 */
#pragma once

#include <stdalign.h>
#include <stdint.h>

typedef enum {
    EXPR_SINGLE,
    EXPR_DOUBLE,
} expr_precision;

typedef enum {
#define OPERATION(code, ...) EXPR_##code,
#include "core/expr/functions.inc"
    EXPR_INDEX, /* In the axis program: the index plus `operand`. */
    EXPR_RETURN,
} expr_op;

/* An operation's traits. */
enum {
    EXPR_COMMUTES = 1,    /* Its two operands may change places. */
    EXPR_VARIES = 2,      /* It reads the context, so it cannot be folded. */
    EXPR_READS_INPUT = 4, /* So does this. */
    EXPR_PER_CHANNEL = 8, /* It reads one channel of its input. */
};

typedef enum {
    EXPR_FROM_SLOT,
    EXPR_FROM_COLUMN,   /* The table's value `operand`, at the pixel's column. */
    EXPR_FROM_ROW,      /* The same at its row. */
    EXPR_FROM_CONSTANT, /* `operand` is a float's bits. A double's are in the next word. */
} expr_source;

/* A word's `code`. It begins with an expr_source and an expr_op. An operation that has three operands or reads an input
 * has a second word, whose operand is its third and whose number is its `detail`. */
enum {
    EXPR_OP_SHIFT = 2,
    EXPR_KEEPS = 1 << 10, /* In the slot of its number. */
    EXPR_NUMBER_SHIFT = 16,
};

/* The `detail` of a function that reads an input. */
enum {
    EXPR_MOST_INPUTS = 64,
    EXPR_CHANNEL_SHIFT = 6,
    EXPR_RADIUS_SHIFT = 8,
};

enum {
    EXPR_SURFACE_SLOTS = 64
};

typedef struct {
    alignas(8) uint32_t code;
    uint32_t operand;
} expr_word;

/* What the first word says. */
typedef struct {
    uint32_t axis_values, channels;
    uint32_t pixel_program; /* Its first word. That of the axis program is 1. */
} expr_header;

#ifdef __CUDACC__
__host__ __device__
#endif
    static inline expr_header
    expr_header_of(const expr_word *words) {
    expr_header header = {words->code >> EXPR_NUMBER_SHIFT, words->code & 3, words->operand};
    return header;
}

typedef struct {
    const expr_word *words;
    uint32_t word_count;
    uint32_t channels;   /* Of its result: 1 or 3. */
    uint32_t slots;      /* The most values that it keeps at once. */
    uint32_t cost;       /* Of one pixel at worst, in a GPU's instructions; it sizes launches. */
    uint32_t operations; /* That compiling it took, with those that were folded away. */
} expr_tape;
