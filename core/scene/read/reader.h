/* The state of one parse: the place in the document, the errors so far, and the job_document being built. */
#pragma once

#include "core/json/json.h"
#include "core/scene/document.h"
#include "core/scene/names.h"

enum {
    READER_DEPTH = 12 /* Deeper than any value that the tables describe. */
};

/* A key, or with no key an index. */
typedef struct {
    const char *key;
    size_t index;
} path_step;

typedef struct reader reader;
struct reader {
    job_document *document;
    error_list *errors;
    bool failed;
    bool writes_defaults;      /* Into the tree, for document_with_defaults. */
    size_t value_count;        /* In the tree. */
    size_t texture_operations; /* Of the formulas that it has compiled. */
    path_step path[READER_DEPTH];
    size_t depth;
    const cJSON *named_materials; /* NULL if there are none. */
    name_index material_names, file_names;
    uint32_t default_material; /* NAME_ABSENT until an object needs it. */
    size_t material_capacity, file_capacity;
    /* For a frame's change: the reader of the base, whose names hold unless this one has them, and the base's form of
     * the object that is being read. */
    const reader *outer;
    const object_spec *inherited;
};

void reader_enter(reader *r, const char *key);
void reader_enter_index(reader *r, size_t index);
void reader_leave(reader *r);
/* The JSON Pointer of the present place, cut short if it does not fit. */
void reader_pointer(const reader *r, char *out, size_t size);

/* Whether there is no room to report more, so that reading on is of no use. */
bool reader_gave_up(const reader *r);

/* These add an error at the present place, or at `key` within it, and return false. */
bool reader_fail(reader *r, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool reader_fail_at(reader *r, const char *key, const char *format, ...) __attribute__((format(printf, 3, 4)));
/* "expected ..., found ...", then the hint if there is one. */
bool reader_expected(reader *r, const char *expected, const cJSON *found, const char *hint);
/* For a name that is not among `known`: suggests the near miss, or else lists them. */
bool reader_unknown(reader *r, const char *what, const near_miss *miss, const name_list *known);
/* Takes the code and the message of another module's error. */
bool reader_fail_with(reader *r, const kiln_error *error);
bool reader_duplicate(reader *r);
bool reader_too_many(reader *r, const char *what, size_t limit);
bool reader_no_memory(reader *r);

/* From the document's arena. These report a failure and return NULL. */
void *reader_alloc(reader *r, size_t count, size_t size);
char *reader_strdup(reader *r, const char *text);
/* The array, or a larger copy, with room for one more item. */
void *reader_grow(reader *r, void *items, size_t count, size_t *capacity, size_t size);

/* Adds a copy of `value` to the object and returns the copy, or reports a failure. The key must outlive the tree. */
cJSON *reader_write_default(reader *r, cJSON *object, const char *key, const cJSON *value);
