/* The JSON that a field's reader accepts, from which its JSON Schema is made. A shape may allow more than its reader
 * does, and never less. Numbers, choices and objects take the field's `range`, `choices` and `family`. */
#pragma once

#include <stddef.h>

typedef enum {
    SHAPE_ANY,
    SHAPE_NULL,
    SHAPE_BOOLEAN,
    SHAPE_NUMBER,
    SHAPE_WHOLE,
    SHAPE_CHOICE,
    SHAPE_TEXT,
    SHAPE_OBJECT, /* Of the family. */
    SHAPE_CHANGE, /* Of the family, with any key left out or null. */
    SHAPE_LIST,
    SHAPE_MAP, /* From any names to items. */
    SHAPE_EITHER,
} shape_kind;

typedef struct value_shape {
    shape_kind kind;
    const struct value_shape *item;  /* Of a list or a map, or the first alternative. */
    const struct value_shape *other; /* The second alternative. */
    size_t least, most;              /* Characters, items or names. 0 is no bound. */
    const char *pattern;             /* A regular expression for text, or NULL. */
    const struct family *family;     /* In place of the field's, unless NULL. */
} value_shape;

#define SHAPE(...) (&(const value_shape){.kind = __VA_ARGS__})
#define A_NUMBER SHAPE(SHAPE_NUMBER)
#define A_WHOLE SHAPE(SHAPE_WHOLE)
#define A_CHOICE SHAPE(SHAPE_CHOICE)
#define AN_OBJECT SHAPE(SHAPE_OBJECT)
#define A_CHANGE SHAPE(SHAPE_CHANGE)
#define A_NULL SHAPE(SHAPE_NULL)
#define TEXT_OF(fewest, limit) SHAPE(SHAPE_TEXT, .least = (fewest), .most = (limit))
#define TEXT_LIKE(expression) SHAPE(SHAPE_TEXT, .pattern = (expression))
#define LIST_OF(each, fewest, limit) SHAPE(SHAPE_LIST, .item = (each), .least = (fewest), .most = (limit))
#define MAP_OF(each, limit) SHAPE(SHAPE_MAP, .item = (each), .most = (limit))
#define EITHER(first, second) SHAPE(SHAPE_EITHER, .item = (first), .other = (second))

#define NUMBERS(count) LIST_OF(A_NUMBER, count, count)
#define A_COLOR EITHER(A_NUMBER, EITHER(NUMBERS(3), TEXT_LIKE("^#[0-9a-fA-F]{6}$")))
#define A_TRANSFORM EITHER(AN_OBJECT, LIST_OF(NUMBERS(4), 4, 4))
