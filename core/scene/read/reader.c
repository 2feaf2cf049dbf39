#include "core/scene/read/reader.h"

#include "core/base/limits.h"

#include <assert.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    QUOTED_BYTES = 60 /* Of a user's text in a message. */
};

static void enter(reader *r, path_step step) {
    assert(r->depth < READER_DEPTH);
    r->path[r->depth++] = step;
}

void reader_enter(reader *r, const char *key) {
    enter(r, (path_step){.key = key});
}

void reader_enter_index(reader *r, size_t index) {
    enter(r, (path_step){.index = index});
}

void reader_leave(reader *r) {
    r->depth--;
}

void reader_pointer(const reader *r, char *out, size_t size) {
    size_t used = 0;
    for (size_t i = 0; i < r->depth && used + 1 < size; i++) {
        char index[24];
        (void)snprintf(index, sizeof index, "%zu", r->path[i].index);
        out[used++] = '/';
        for (const char *c = r->path[i].key ? r->path[i].key : index; *c && used + 2 < size; c++) {
            if (*c == '~' || *c == '/') {
                out[used++] = '~';
                out[used++] = *c == '~' ? '0' : '1';
            } else {
                out[used++] = *c;
            }
        }
    }
    out[used] = '\0';
}

bool reader_gave_up(const reader *r) {
    return r->failed && r->errors->count == ERROR_LIST_CAPACITY;
}

static bool report(reader *r, const kiln_error *cause) {
    kiln_error *error = error_list_add(r->errors);
    char pointer[sizeof error->pointer];
    reader_pointer(r, pointer, sizeof pointer);
    r->failed = true;
    *error = *cause;
    return error_locate(error, "%s", pointer);
}

__attribute__((format(printf, 2, 0))) static void report_invalid(reader *r, const char *format, va_list arguments) {
    kiln_error error;
    error_set_from_list(&error, ERROR_INVALID, format, arguments);
    report(r, &error);
}

bool reader_fail(reader *r, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report_invalid(r, format, arguments);
    va_end(arguments);
    return false;
}

bool reader_fail_at(reader *r, const char *key, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    reader_enter(r, key);
    report_invalid(r, format, arguments);
    reader_leave(r);
    va_end(arguments);
    return false;
}

static const char *ellipsis(const char *text) {
    return strnlen(text, QUOTED_BYTES + 1) > QUOTED_BYTES ? "..." : "";
}

static void describe(const cJSON *value, char *out, size_t size) {
    if (cJSON_IsString(value)) {
        (void)snprintf(out, size, "the string \"%.*s%s\"", QUOTED_BYTES, value->valuestring,
                       ellipsis(value->valuestring));
    } else if (cJSON_IsArray(value)) {
        int count = cJSON_GetArraySize(value);
        (void)snprintf(out, size, "a list of %d item%s", count, count == 1 ? "" : "s");
    } else if (cJSON_IsNumber(value)) {
        (void)snprintf(out, size, "%s",
                       isfinite(value->valuedouble) ? json_format_number(value->valuedouble).text
                                                    : "a number too large to hold");
    } else if (cJSON_IsBool(value)) {
        (void)snprintf(out, size, "%s", cJSON_IsTrue(value) ? "true" : "false");
    } else {
        (void)snprintf(out, size, "%s", cJSON_IsObject(value) ? "an object" : "null");
    }
}

bool reader_expected(reader *r, const char *expected, const cJSON *found, const char *hint) {
    char description[2 * QUOTED_BYTES];
    describe(found, description, sizeof description);
    return reader_fail(r, "expected %s, found %s%s%s", expected, description, hint ? "; " : "", hint ? hint : "");
}

bool reader_unknown(reader *r, const char *what, const near_miss *miss, const name_list *known) {
    const char *more = ellipsis(miss->written);
    if (miss->meant) {
        return reader_fail(r, "unknown %s \"%.*s%s\"; did you mean \"%s\"?", what, QUOTED_BYTES, miss->written, more,
                           miss->meant);
    }
    return reader_fail(r, "unknown %s \"%.*s%s\"; expected one of: %s", what, QUOTED_BYTES, miss->written, more,
                       known->text);
}

bool reader_fail_with(reader *r, const kiln_error *error) {
    return report(r, error);
}

bool reader_duplicate(reader *r) {
    const char *key = r->path[r->depth - 1].key;
    return reader_fail(r, "duplicate key \"%.*s%s\"; give it once", QUOTED_BYTES, key, ellipsis(key));
}

bool reader_too_many(reader *r, const char *what, size_t limit) {
    kiln_error error;
    error_set(&error, ERROR_TOO_LARGE, "a job may have at most %zu %s", limit, what);
    return report(r, &error);
}

bool reader_no_memory(reader *r) {
    r->failed = true;
    return error_no_memory(error_list_add(r->errors));
}

void *reader_alloc(reader *r, size_t count, size_t size) {
    void *items = arena_alloc(&r->document->memory, count, size);
    if (!items) {
        reader_no_memory(r);
    }
    return items;
}

char *reader_strdup(reader *r, const char *text) {
    char *copy = arena_strdup(&r->document->memory, text);
    if (!copy) {
        reader_no_memory(r);
    }
    return copy;
}

void *reader_grow(reader *r, void *items, size_t count, size_t *capacity, size_t size) {
    void *grown = arena_grow(&r->document->memory, items, count, capacity, size);
    if (!grown) {
        reader_no_memory(r);
    }
    return grown;
}

cJSON *reader_write_default(reader *r, cJSON *object, const char *key, const cJSON *value) {
    r->value_count += 1 + cJSON_GetArraySize(value);
    if (r->value_count > LIMIT_DOCUMENT_VALUES) {
        r->writes_defaults = false;
        reader_too_many(r, "values once its defaults are written out", LIMIT_DOCUMENT_VALUES);
        return NULL;
    }
    cJSON *copy = cJSON_Duplicate(value, true);
    if (!cJSON_AddItemToObjectCS(object, key, copy)) {
        cJSON_Delete(copy);
        reader_no_memory(r);
        return NULL;
    }
    return copy;
}
