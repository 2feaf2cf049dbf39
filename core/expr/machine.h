/* The machine that runs a tape for a tile of pixels at once, so that they share the work of decoding it. On a GPU the
 * tile lies in one thread's registers, and on a CPU its loops become SIMD.
 *
 * Besides the precision, the source file that includes this defines:
 *   EXPR_COLUMNS, EXPR_ROWS   the tile's size
 *   EXPR_LANES                how many threads' slots are interleaved, a row at a time
 *   EXPR_STEP_FN              optionally, how the function for each operation is declared */
#pragma once

#include "core/expr/operations.h"

#if defined(__CUDACC__) && EXPR_COLUMNS > 1
#define EXPR_ROW_ALIGNMENT 16
#else
#define EXPR_ROW_ALIGNMENT sizeof(expr_real)
#endif

typedef struct {
    alignas(EXPR_ROW_ALIGNMENT) expr_real at[EXPR_COLUMNS];
} expr_row;

typedef struct {
    alignas(EXPR_ROW_ALIGNMENT) expr_real at[EXPR_ROWS];
} expr_column;

typedef struct {
    expr_row rows[EXPR_ROWS];
} expr_tile;

#ifdef __CUDACC__
#define EXPR_ROW_LOOP KERNEL_UNROLL
#else
#define EXPR_ROW_LOOP _Pragma("GCC unroll 1") /* Copies would only slow the build. */
#endif
#define FOR_EACH_ROW EXPR_ROW_LOOP for (int j = 0; j < EXPR_ROWS; j++)
#define FOR_EACH_COLUMN KERNEL_UNROLL for (int i = 0; i < EXPR_COLUMNS; i++)
#define FOR_EACH_PIXEL FOR_EACH_ROW FOR_EACH_COLUMN

enum {
    EXPR_NEAR_SLOTS = 4
};

typedef struct {
    const expr_context *context;
    expr_row *near_slots; /* The first few, for which a GPU has quicker memory. */
    expr_row *far_slots;  /* The others. */
    const expr_real *table;
    uint32_t column, row;  /* Where the tile begins in the table's first value. */
    uint32_t table_stride; /* From one value to the next. */
    uint32_t first_index;  /* In the axis program, where a tile is a run of indices. */
} expr_machine;

KERNEL_FN expr_row *expr_slot(const expr_machine *machine, uint32_t number) {
    const size_t stride = (size_t)EXPR_ROWS * EXPR_LANES;
    return number < EXPR_NEAR_SLOTS ? machine->near_slots + number * stride
                                    : machine->far_slots + (number - EXPR_NEAR_SLOTS) * stride;
}

KERNEL_FN uint32_t expr_source_of(expr_word word) {
    return word.code % (1 << EXPR_OP_SHIFT);
}

KERNEL_FN expr_real expr_constant(const expr_word *at, expr_word word) {
#if EXPR_IN_DOUBLE
    (void)word;
    double value;
    memcpy(&value, at + 1, sizeof value);
    return value;
#else
    (void)at;
    return float_from_bits(word.operand);
#endif
}

/* A GPU moves a struct in one instruction, and a CPU has its widest moves only in a loop. */
KERNEL_FN void expr_copy_row(expr_row *to, const expr_row *from) {
#ifdef __CUDACC__
    *to = *from;
#else
    FOR_EACH_COLUMN to->at[i] = from->at[i];
#endif
}

/* Row `j` of the operand of a word that has been read from `at`. */
KERNEL_FN void expr_fetch(const expr_machine *machine, const expr_word *at, expr_word word, uint32_t source, int j,
                          expr_row *to) {
    uint32_t start = word.operand * machine->table_stride;
    if (source == EXPR_FROM_SLOT) {
        expr_copy_row(to, &expr_slot(machine, word.operand)[(size_t)j * EXPR_LANES]);
    } else if (source == EXPR_FROM_COLUMN) {
        expr_copy_row(to, (const expr_row *)&machine->table[start + machine->column]);
    } else {
        expr_real value = source == EXPR_FROM_ROW ? ((const expr_column *)&machine->table[start + machine->row])->at[j]
                                                  : expr_constant(at, word);
        FOR_EACH_COLUMN to->at[i] = value;
    }
}

KERNEL_FN const expr_word *expr_word_after(const expr_word *at, uint32_t source) {
    return at + 1 + (EXPR_IN_DOUBLE && source == EXPR_FROM_CONSTANT);
}

#ifndef EXPR_STEP_FN
#define EXPR_STEP_FN KERNEL_FN
#endif

#define EXPR_STEP(op, source)                                                                                          \
    next = expr_step_##op(machine, next, word, source, a);                                                             \
    break
#define EXPR_ON_ROW(op, arity, a)                                                                                      \
    FOR_EACH_COLUMN(a).at[i] =                                                                                         \
        expr_apply_##op((a).at[i], (arity) > 1 ? b.at[i] : 0, (arity) > 2 ? c.at[i] : 0, context, detail)

#if defined(__CUDACC__) && EXPR_ROWS > 1
/* With a tile in registers, a short binary operation has a copy for each source, so that nothing is moved. A copy of a
 * long one for each pixel would overflow the instruction cache, so it is called for each row. */
#define EXPR_CASE_OF(code) (code)
#define EXPR_CASE(op, source, is_apart)                                                                                \
    case EXPR_##op << EXPR_OP_SHIFT | (source):                                                                        \
        if (is_apart) {                                                                                                \
            EXPR_STEP(op, source);                                                                                     \
        }                                                                                                              \
        __attribute__((fallthrough));
#define EXPR_CASES(op, is_short_binary)                                                                                \
    EXPR_CASE(op, EXPR_FROM_SLOT, is_short_binary)                                                                     \
    EXPR_CASE(op, EXPR_FROM_COLUMN, is_short_binary)                                                                   \
    EXPR_CASE(op, EXPR_FROM_ROW, is_short_binary)                                                                      \
    case EXPR_##op << EXPR_OP_SHIFT | EXPR_FROM_CONSTANT:                                                              \
        EXPR_STEP(op, (is_short_binary) ? EXPR_FROM_CONSTANT : expr_source_of(word));
#define OPERATION(op, name, parameters, arity, ...)                                                                    \
    KERNEL_CALL expr_row expr_call_##op(expr_row a, expr_row b, expr_row c, const expr_context *context,               \
                                        uint32_t detail) {                                                             \
        EXPR_ON_ROW(op, arity, a);                                                                                     \
        return a;                                                                                                      \
    }
#include "core/expr/functions.inc"
#define EXPR_APPLY(op, arity, cost, a)                                                                                 \
    if ((cost) > 8) {                                                                                                  \
        a = expr_call_##op(a, (arity) > 1 ? b : a, (arity) > 2 ? c : a, context, detail);                              \
    } else {                                                                                                           \
        EXPR_ON_ROW(op, arity, a);                                                                                     \
    }
/* Keeps nvcc from moving work on this value to where every word would pay for it. */
#define EXPR_SETTLE(value) asm volatile("" : "+r"(value))
#else
#define EXPR_CASE_OF(code) ((code) >> EXPR_OP_SHIFT)
#define EXPR_CASES(op, is_short_binary)                                                                                \
    case EXPR_##op:                                                                                                    \
        EXPR_STEP(op, expr_source_of(word));
#define EXPR_APPLY(op, arity, cost, a) EXPR_ON_ROW(op, arity, a);
#define EXPR_SETTLE(value)
#endif

/* Defines expr_step_SIN and so on, each of which applies its operation to the tile and returns the next word. */
#define OPERATION(op, name, parameters, arity, traits, cost, ...)                                                      \
    EXPR_STEP_FN const expr_word *expr_step_##op(const expr_machine *machine, const expr_word *at, expr_word word,     \
                                                 uint32_t source, expr_tile *__restrict__ a) {                         \
        EXPR_SETTLE(word.operand);                                                                                     \
        const expr_context *context = machine->context;                                                                \
        const expr_word *next = expr_word_after(at, source);                                                           \
        bool has_extra = (arity) == 3 || (traits)&EXPR_READS_INPUT;                                                    \
        expr_word extra = has_extra ? *next : word;                                                                    \
        uint32_t detail = extra.code >> EXPR_NUMBER_SHIFT;                                                             \
        FOR_EACH_ROW {                                                                                                 \
            expr_row b, c;                                                                                             \
            if ((arity) > 1) {                                                                                         \
                expr_fetch(machine, at, word, source, j, &b);                                                          \
            }                                                                                                          \
            if ((arity) > 2) {                                                                                         \
                expr_fetch(machine, next, extra, expr_source_of(extra), j, &c);                                        \
            }                                                                                                          \
            EXPR_APPLY(op, arity, cost, a->rows[j])                                                                    \
        }                                                                                                              \
        return has_extra ? expr_word_after(next, expr_source_of(extra)) : next;                                        \
    }
#include "core/expr/functions.inc"

/* Leaves a program's next value in `a`, and returns the word after its EXPR_RETURN. */
KERNEL_FN const expr_word *expr_run(const expr_machine *machine, const expr_word *next, expr_tile *a) {
    for (;;) {
        expr_word word = *next;
        switch (EXPR_CASE_OF(word.code % EXPR_KEEPS)) {
#define OPERATION(op, name, parameters, arity, traits, cost, ...) EXPR_CASES(op, (arity) == 2 && (cost) <= 3)
#include "core/expr/functions.inc"
        case EXPR_CASE_OF(EXPR_INDEX << EXPR_OP_SHIFT):
            FOR_EACH_PIXEL a->rows[j].at[i] =
                (expr_real)((int32_t)(machine->first_index + word.operand) + j * EXPR_COLUMNS + i);
            next++;
            break;
        default:
            return next + 1;
        }
        if (word.code & EXPR_KEEPS) {
            expr_row *slot = expr_slot(machine, word.code >> EXPR_NUMBER_SHIFT);
            FOR_EACH_ROW expr_copy_row(&slot[(size_t)j * EXPR_LANES], &a->rows[j]);
        }
    }
}
