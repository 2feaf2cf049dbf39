#include "core/expr/library.h"

#include <pthread.h>
#include <string.h>

enum {
    ON_PIXELS = 1 << EXPR_ON_PIXELS,
    ON_SURFACES = 1 << EXPR_ON_SURFACE,
    ANYWHERE = ON_PIXELS | ON_SURFACES,
};

const expr_operation EXPR_OPERATIONS[EXPR_RETURN + 1] = {
#define OPERATION(code, name, parameters, arity, traits, cost, ...) {name, arity, traits, cost},
#include "core/expr/functions.inc"
    {"index", 0, 0, 1},
    {"return", 1, 0, 0},
};

/* index_rows completes them. */
static expr_function rows[] = {
#define SECTION(title, where) {.help = (title), .domains = (where)},
#define OPERATION(code, name, parameters, arity, traits, cost, ulps, expression, help)                                 \
    {name, parameters, NULL, help, EXPR_##code, ulps, 0, 0, false, NULL},
#define DEFINITION(name, parameters, ulps, formula, help)                                                              \
    {name, parameters, formula, help, EXPR_RETURN, ulps, 0, 0, false, NULL},
#include "core/expr/functions.inc"
};
#define ROW_COUNT (sizeof rows / sizeof *rows)
_Static_assert(ROW_COUNT <= EXPR_MOST_ROWS, "the parser remembers a value for each row");

enum {
    BUCKETS = 1024
};

static expr_function *buckets[BUCKETS]; /* Open addressing; each has the first row of a name. */
static pthread_once_t indexed = PTHREAD_ONCE_INIT;

static expr_function **bucket_for(token name) {
    uint32_t place = 0;
    for (size_t i = 0; i < name.length; i++) {
        place = place * 31 + (unsigned char)name.text[i];
    }
    while (buckets[place % BUCKETS] && !token_is(name, buckets[place % BUCKETS]->name)) {
        place++;
    }
    return &buckets[place % BUCKETS];
}

static void index_rows(void) {
    for (expr_function *row = rows + 1; row < rows + ROW_COUNT; row++) {
        if (!row->name) {
            continue;
        }
        row->domains = row[-1].domains;
        row->takes_image = row->parameters && token_is(token_at(row->parameters), "image");
        for (const char *at = row->parameters; at && *at; at = strchr(at + 1, ',')) {
            row->parameter_count++;
        }
        expr_function **link = bucket_for(token_at(row->name));
        while (*link) {
            link = &(*link)->namesake;
        }
        *link = row;
    }
}

const expr_function *expr_library(size_t *count) {
    pthread_once(&indexed, index_rows);
    *count = ROW_COUNT;
    return rows;
}

const expr_function *expr_library_find(token name) {
    pthread_once(&indexed, index_rows);
    return *bucket_for(name);
}
