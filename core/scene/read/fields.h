/* The tables that describe a job document, and the code that reads JSON by them.
 *
 * A `field` is a key, a `form` is the keys that go together, such as a sphere's, and a `family` is the forms that can
 * stand in one place, such as every kind of object. Defaults, ranges, suggestions and the JSON Schema all
 * come from these. */
#pragma once

#include "core/scene/read/reader.h"
#include "core/scene/read/shape.h"

#include <stddef.h>

typedef struct field field;
typedef struct family family;

/* Reads `json` into `out`, whose type each reader states, or reports why not. */
typedef bool value_reader(reader *r, const field *f, cJSON *json, void *out);

typedef struct {
    double min, max;
    bool above_min, below_max; /* The bound itself is left out. */
} number_range;

/* A table of these ends with {0}. */
struct field {
    const char *key;
    value_reader *read;
    size_t offset;   /* Of the value in the form's struct. */
    cJSON *fallback; /* Read in place of an absent key, and never changed. With none, the struct keeps what it has. */
    bool required;
    bool unstated; /* document_with_defaults leaves the fallback out. */
    number_range range;
    const char *const *choices; /* In the order of their enum, then NULL. */
    const family *family;       /* Of the object, or of the list's items. */
    const char *aliases[3];     /* What other renderers call it: suggested, never accepted. */
    const value_shape *shape;   /* NULL for read_nested and the readers of values.h, whose shapes are known. */
    const char *help;           /* What editors show. The default and the range need no mention. */
};

/* A table of these ends with {0}. The first that has the object's type and one of its markers is used. */
typedef struct {
    const char *noun;       /* As in "a sphere". */
    const char *type;       /* The value of "type"; NULL throughout a family that has no such key. */
    const char *markers[2]; /* Keys that select this form; with none, any object does. */
    unsigned tag;
    const field *fields;
    /* Checks and completes the struct once every field has been read without error. May be NULL. */
    bool (*finish)(reader *r, cJSON *json, void *out);
} form;

struct family {
    const char *noun;
    const form *forms;
    const field *shared_fields; /* Of every form. May be NULL. */
    bool tagged;                /* The struct starts with an enum, which takes the form's tag. */
    cJSON *fallback_type;       /* NULL if "type" is required. */
};

#define JSON_NUMBER(value) (&(cJSON){.type = cJSON_Number, .valuedouble = (value)})
#define JSON_STRING(text) (&(cJSON){.type = cJSON_String, .valuestring = (text)})
#define JSON_FALSE (&(cJSON){.type = cJSON_False})
#define JSON_EMPTY_OBJECT (&(cJSON){.type = cJSON_Object})
#define JSON_ITEM(value, rest) (&(cJSON){.type = cJSON_Number, .valuedouble = (value), .next = (rest)})
#define JSON_VECTOR(x, y, z) (&(cJSON){.type = cJSON_Array, .child = JSON_ITEM(x, JSON_ITEM(y, JSON_ITEM(z, NULL)))})

/* Reads an object into the family's struct, going on past errors to find more. */
bool read_family(reader *r, const family *kinds, cJSON *json, void *out);
/* The same, as a value_reader for a field with a `family`. */
value_reader read_nested;

/* Reads each item of a list with `read`, into an array whose items are `size` bytes apart. */
bool read_items(reader *r, const field *f, cJSON *list, value_reader *read, void *items, size_t size);
/* The same into a new array, for at most `limit` items, which the field's key names. NULL on failure. */
void *read_list(reader *r, const field *f, cJSON *json, value_reader *read, size_t size, size_t limit, size_t *count);

static inline cJSON *json_member(const cJSON *object, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(object, key);
}
