/* The rows of functions.inc as data. Any thread may call these. */
#pragma once

#include "core/expr/compile.h"
#include "core/expr/tokens.h"

typedef struct {
    const char *name;
    uint8_t arity, traits;
    uint16_t cost;
} expr_operation;

/* By expr_op. */
extern const expr_operation EXPR_OPERATIONS[EXPR_RETURN + 1];

typedef struct expr_function {
    const char *name;       /* NULL in a row that begins a section, whose title is its help. */
    const char *parameters; /* NULL for a value. */
    const char *formula;    /* NULL for an operation. */
    const char *help;       /* NULL if only definitions may use it. */
    expr_op op;
    int ulps;
    unsigned domains; /* A bit for each expr_domain. */
    unsigned parameter_count;
    bool takes_image;
    struct expr_function *namesake; /* The next row with its name, or NULL. */
} expr_function;

enum {
    EXPR_MOST_ROWS = 200,
    EXPR_MOST_PARAMETERS = 5,
};

/* In the order of the list. */
const expr_function *expr_library(size_t *count);

/* The first row with this name, or NULL. */
const expr_function *expr_library_find(token name);
