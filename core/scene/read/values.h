/* Readers of the values that fields hold. The comment on each gives the type that it writes. */
#pragma once

#include "core/base/limits.h"
#include "core/scene/read/fields.h"

/* clang-format off */
#define RANGE_UNIT {.min = 0, .max = 1}
#define RANGE_LIGHT {.min = 0, .max = LIMIT_LIGHT}
#define RANGE_COORDINATE {.min = -LIMIT_COORDINATE, .max = LIMIT_COORDINATE}
#define RANGE_POSITIVE {.min = 0, .max = LIMIT_COORDINATE, .above_min = true}
/* clang-format on */

value_reader read_number;           /* double */
value_reader read_float;            /* float */
value_reader read_whole;            /* uint32_t */
value_reader read_boolean;          /* bool */
value_reader read_choice;           /* An enum. */
value_reader read_vector;           /* dvec3 */
value_reader read_direction;        /* dvec3, not zero. */
value_reader read_number_or_vector; /* dvec3 */
value_reader read_color;            /* dvec3 */
value_reader read_color_pair;       /* Two dvec3 in a row. */
value_reader read_name;             /* const char *, in the document's arena. */
value_reader check_name;            /* Nothing. */
value_reader read_file;             /* uint32_t, an index into the document's files. */

/* A list of exactly `count` items. */
bool json_is_list_of(const cJSON *json, int count);
/* The sine of the angle between two vectors; 0 if either is too short to have a direction. */
double sine_between(dvec3 a, dvec3 b);
