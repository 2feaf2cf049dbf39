/* Reads a formula into a graph. parser.c has the grammar, and meanings.c what its names and operators stand for.
 * After the first fault every call does nothing, so callers check once, at the end. */
#pragma once

#include "core/expr/graph.h"
#include "core/expr/library.h"
#include "core/expr/tokens.h"

typedef enum {
    VALUE_SCALAR,
    VALUE_COLOR,
    VALUE_INPUT,
} value_kind;

typedef struct {
    value_kind kind;
    uint32_t nodes[3]; /* A scalar's are all the same. An input's first is its number. */
} expr_value;

typedef struct {
    token name;
    expr_value value;
    uint32_t older; /* In its bucket, plus 1. */
} name_binding;

enum {
    BINDING_BUCKETS = 256
};

/* Start from zeros and the first four. */
typedef struct {
    const char *text;
    const expr_scope *scope;
    expr_graph *graph;
    kiln_error *error;

    token next;
    bool failed;
    unsigned nesting, operations;
    unsigned expansions; /* How many definitions deep it is reading, */
    token caller;        /* and the user's name that began them. */

    name_binding *bindings;
    size_t binding_count, binding_capacity;
    size_t first_visible; /* A definition sees only its own. */
    uint32_t buckets[BINDING_BUCKETS];

    expr_value values[EXPR_MOST_ROWS]; /* Of the library, once they have been read. */
    bool has_value[EXPR_MOST_ROWS];
    expr_value pixels[EXPR_MOST_INPUTS]; /* The same for the inputs. */
    bool has_pixel[EXPR_MOST_INPUTS];
} parser;

/* The whole of the parser's text, as a scalar or a colour. */
expr_value parser_read(parser *p);

/* ---- Between the two files ---- */

/* Statements and then a value, which must end the text. */
expr_value parser_read_program(parser *p, const char *text);
expr_value parser_fail(parser *p, token at, error_code code, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

void meaning_bind(parser *p, token name, expr_value value);
expr_value meaning_of_number(parser *p, double number);
expr_value meaning_of_name(parser *p, token name);
/* `count` may be more than EXPR_MOST_PARAMETERS, which are all that it reads. */
expr_value meaning_of_call(parser *p, token name, const expr_value *arguments, size_t count);
expr_value meaning_of_operator(parser *p, expr_op op, const expr_value *operands);
/* Where numbers are wanted, an input stands for its pixel. */
expr_value meaning_as_numbers(parser *p, expr_value value);
