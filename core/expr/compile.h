/* Turns a formula's text into a tape. Any thread may call these, and they take microseconds for 100 nodes. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"
#include "core/expr/tape.h"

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
} expr_scope;

/* Whether an input may have this name: it must be spelt as one, and not be the language's own. */
bool expr_check_name(const char *name, kiln_error *error);

/* The words live in `memory`. A fault in the text is ERROR_INVALID, with its line and column in the message, and a
 * formula past a limit is ERROR_TOO_LARGE. The caller adds the JSON Pointer. */
bool expr_compile(const char *text, const expr_scope *scope, arena *memory, expr_tape *out, kiln_error *error);
