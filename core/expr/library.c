#include "core/expr/library.h"

#include <pthread.h>
#include <stdlib.h>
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
    {name, parameters, NULL, help, EXPR_##code, ulps, 0, 0},
#define DEFINITION(name, parameters, ulps, formula, help) {name, parameters, formula, help, EXPR_RETURN, ulps, 0, 0},
#include "core/expr/functions.inc"
};
#define ROW_COUNT (sizeof rows / sizeof *rows)
_Static_assert(ROW_COUNT <= EXPR_MOST_ROWS, "the parser remembers a value for each row");

static const expr_function *by_name[ROW_COUNT];
static size_t named_count;
static pthread_once_t indexed = PTHREAD_ONCE_INIT;

static int compare_rows(const void *a, const void *b) {
    const expr_function *first = *(const expr_function *const *)a;
    const expr_function *second = *(const expr_function *const *)b;
    int order = strcmp(first->name, second->name);
    return order ? order : (int)(first - second);
}

static void index_rows(void) {
    for (size_t i = 1; i < ROW_COUNT; i++) {
        if (rows[i].name) {
            rows[i].domains = rows[i - 1].domains;
            by_name[named_count++] = &rows[i];
        }
        for (const char *at = rows[i].parameters; at && *at; at = strchr(at + 1, ',')) {
            rows[i].parameter_count++;
        }
    }
    qsort(by_name, named_count, sizeof(const expr_function *), compare_rows);
}

const expr_function *expr_library(size_t *count) {
    pthread_once(&indexed, index_rows);
    *count = ROW_COUNT;
    return rows;
}

static int compare_name(const expr_function *row, const char *name, size_t length) {
    int order = row->name[0] != name[0] ? row->name[0] - name[0] : strncmp(row->name, name, length);
    return order ? order : row->name[length];
}

const expr_function *const *expr_library_find(const char *name, size_t length, size_t *count) {
    pthread_once(&indexed, index_rows);
    size_t first = 0;
    for (size_t end = named_count; first < end;) {
        size_t middle = (first + end) / 2;
        if (compare_name(by_name[middle], name, length) < 0) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    for (*count = 0; first + *count < named_count && compare_name(by_name[first + *count], name, length) == 0;) {
        ++*count;
    }
    return by_name + first;
}
