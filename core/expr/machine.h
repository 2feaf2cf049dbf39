/* The machine that runs a tape for a tile of pixels at once, so that they share the work of decoding it. On a GPU the
 * tile lies in one thread's registers, and on a CPU its loops become SIMD.
 *
 * Besides the precision, the source file that includes this defines:
 *   EXPR_COLUMNS, EXPR_ROWS   the tile's size
 *   EXPR_LANES                how many threads' slots are interleaved, a row at a time */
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
    expr_row *near_slots;            /* The first few, for which a GPU has quicker memory. */
    expr_row *far_slots;             /* The others. */
    const expr_real *columns, *rows; /* The table's first value, at the tile's corner. */
    uint32_t table_stride;           /* From one value to the next. */
    uint32_t first_index;            /* In the axis program, where a tile is a run of indices. */
} expr_machine;

KERNEL_FN expr_row *expr_slot(const expr_machine *machine, uint32_t number) {
    const size_t stride = (size_t)EXPR_ROWS * EXPR_LANES;
    return number < EXPR_NEAR_SLOTS ? machine->near_slots + number * stride
                                    : machine->far_slots + (number - EXPR_NEAR_SLOTS) * stride;
}

/* Where a tile's operand lies: for each of its rows, a row of values or a single one. */
typedef struct {
    const expr_real *first;
    uint32_t stride;
    bool is_single;
} expr_operand;

KERNEL_FN uint32_t expr_source_of(expr_word word) {
    return word.code >> EXPR_SOURCE_SHIFT & 3;
}

/* `word` has been read from `at`. */
KERNEL_FN expr_operand expr_operand_in(const expr_machine *machine, const expr_word *at, expr_word word,
                                       uint32_t source) {
    size_t offset =
        word.operand * machine->table_stride; /* NOLINT(bugprone-implicit-widening-of-multiplication-result) */
    expr_operand operand = {(const expr_real *)at + 1, 0, source == EXPR_FROM_ROW || source == EXPR_FROM_CONSTANT};
    if (source == EXPR_FROM_SLOT) {
        operand.first = expr_slot(machine, word.operand)->at;
        operand.stride = EXPR_COLUMNS * EXPR_LANES;
    } else if (source != EXPR_FROM_CONSTANT) {
        operand.first = (source == EXPR_FROM_ROW ? machine->rows : machine->columns) + offset;
        operand.stride = source == EXPR_FROM_ROW;
    }
    return operand;
}

KERNEL_FN expr_row expr_operand_row(expr_operand operand, int j) {
    const expr_real *first = operand.first + (size_t)j * operand.stride;
    if (!operand.is_single) {
        return *(const expr_row *)first;
    }
    expr_row row;
    FOR_EACH_COLUMN row.at[i] = *first;
    return row;
}

KERNEL_FN const expr_word *expr_word_after(const expr_word *at, expr_word word) {
    return at + 1 + (EXPR_IN_DOUBLE && expr_source_of(word) == EXPR_FROM_CONSTANT);
}

/* A copy of a long operation for each pixel of a tile would overflow a GPU's instruction cache, so it has one row's. */
#if defined(__CUDACC__) && EXPR_ROWS > 1
#define EXPR_LONG_FN KERNEL_CALL
#else
#define EXPR_LONG_FN KERNEL_FN
#endif

/* Defines expr_step_SIN and so on, each of which applies its operation to the tile and returns the next word. The
 * shortest binary ones have a loop for each source, in which the operand is used as it is read. */
#define OPERATION(op, name, parameters, arity, traits, cost, ...)                                                      \
    KERNEL_FN expr_row expr_short_##op(expr_row a, expr_row b, expr_row c, const expr_context *at, uint32_t detail) {  \
        FOR_EACH_COLUMN a.at[i] = expr_apply_##op(a.at[i], b.at[i], c.at[i], at, detail);                              \
        return a;                                                                                                      \
    }                                                                                                                  \
    EXPR_LONG_FN expr_row expr_long_##op(expr_row a, expr_row b, expr_row c, const expr_context *at,                   \
                                         uint32_t detail) {                                                            \
        return expr_short_##op(a, b, c, at, detail);                                                                   \
    }                                                                                                                  \
    KERNEL_FN void expr_sweep_##op(expr_tile *a, expr_operand b) {                                                     \
        FOR_EACH_ROW {                                                                                                 \
            expr_row second = expr_operand_row(b, j);                                                                  \
            FOR_EACH_COLUMN a->rows[j].at[i] = expr_apply_##op(a->rows[j].at[i], second.at[i], 0, NULL, 0);            \
        }                                                                                                              \
    }                                                                                                                  \
    KERNEL_FN const expr_word *expr_step_##op(const expr_machine *machine, const expr_word *at, expr_word word,        \
                                              expr_tile *a) {                                                          \
        const expr_word *next = expr_word_after(at, word);                                                             \
        uint32_t source = expr_source_of(word);                                                                        \
        if ((arity) == 2 && (cost) <= 3) {                                                                             \
            source == EXPR_FROM_SLOT     ? expr_sweep_##op(a, expr_operand_in(machine, at, word, EXPR_FROM_SLOT))      \
            : source == EXPR_FROM_COLUMN ? expr_sweep_##op(a, expr_operand_in(machine, at, word, EXPR_FROM_COLUMN))    \
            : source == EXPR_FROM_ROW    ? expr_sweep_##op(a, expr_operand_in(machine, at, word, EXPR_FROM_ROW))       \
                                         : expr_sweep_##op(a, expr_operand_in(machine, at, word, EXPR_FROM_CONSTANT));    \
            return next;                                                                                               \
        }                                                                                                              \
        bool has_extra = (arity) == 3 || (traits)&EXPR_READS_INPUT;                                                    \
        expr_word extra = has_extra ? *next : word;                                                                    \
        expr_operand b = expr_operand_in(machine, at, word, source);                                                   \
        expr_operand c = expr_operand_in(machine, next, extra, expr_source_of(extra));                                 \
        FOR_EACH_ROW {                                                                                                 \
            expr_row second = (arity) > 1 ? expr_operand_row(b, j) : a->rows[j];                                       \
            expr_row third = (arity) > 2 ? expr_operand_row(c, j) : second;                                            \
            uint32_t detail = extra.code >> EXPR_NUMBER_SHIFT;                                                         \
            a->rows[j] = (cost) > 8 ? expr_long_##op(a->rows[j], second, third, machine->context, detail)              \
                                    : expr_short_##op(a->rows[j], second, third, machine->context, detail);            \
        }                                                                                                              \
        return has_extra ? expr_word_after(next, extra) : next;                                                        \
    }
#include "core/expr/functions.inc"

/* Leaves a program's next value in `a`, and returns the word after its EXPR_RETURN. */
KERNEL_FN const expr_word *expr_run(const expr_machine *machine, const expr_word *next, expr_tile *a) {
    for (;;) {
        expr_word word = *next;
        switch (word.code & 255) {
#define OPERATION(op, ...)                                                                                             \
    case EXPR_##op:                                                                                                    \
        next = expr_step_##op(machine, next, word, a);                                                                 \
        break;
#include "core/expr/functions.inc"
        case EXPR_INDEX:
            FOR_EACH_PIXEL a->rows[j].at[i] =
                (expr_real)((int32_t)(machine->first_index + word.operand) + j * EXPR_COLUMNS + i);
            next++;
            break;
        default:
            return next + 1;
        }
        if (word.code & EXPR_KEEPS) {
            expr_row *slot = expr_slot(machine, word.code >> EXPR_NUMBER_SHIFT);
            FOR_EACH_ROW slot[(size_t)j * EXPR_LANES] = a->rows[j];
        }
    }
}
