/* Turns a formula's text into a tape. Any thread may call these, and they take microseconds for 100 nodes. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"
#include "core/expr/tape.h"

enum {
    LIMIT_FORMULA_BYTES = 1 << 20,
    LIMIT_FORMULA_NESTING = 1000,
    LIMIT_FORMULA_OPERATIONS = 100000, /* Each channel's count, as do those within definitions and those folded away. */
    LIMIT_FORMULA_NAMES = 16384,
    LIMIT_FORMULA_SLOTS = 8192,
    LIMIT_FORMULA_COST = 2000000,
    LIMIT_FORMULA_RADIUS = 32,
    LIMIT_FORMULA_NAME_BYTES = 64,
};

typedef enum {
    EXPR_ON_PIXELS,  /* A job's formula, of x, y and its inputs. */
    EXPR_ON_SURFACE, /* A texture, of uv, position and normal. Always EXPR_SINGLE. */
} expr_domain;

/* What a formula may name. */
typedef struct {
    expr_domain domain;
    expr_precision precision;
    const char *const *inputs; /* Each has passed expr_check_name. An input's number is its place here. */
    uint32_t input_count;
    uint64_t grey_inputs; /* A bit for each that is read as a scalar, not a colour. A formula that is valid with none
                             stays so. */
} expr_scope;

/* Whether an input may have this name: it must be spelt as one, and not be x or y. */
bool expr_check_name(const char *name, kiln_error *error);

/* The words live in `memory`. A fault in the text is ERROR_INVALID, with its line and column in the message, and a
 * formula past a limit is ERROR_TOO_LARGE. The caller adds the JSON Pointer. */
bool expr_compile(const char *text, const expr_scope *scope, arena *memory, expr_tape *out, kiln_error *error);
