#include "core/import/gltf/reader.h"

#include "core/base/limits.h"
#include "core/import/model_formats.h"
#include "core/import/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *const GLTF_LIST_NAMES[GLTF_LIST_COUNT] = {
    "accessors", "buffers",  "bufferViews", "cameras", "images",   "materials", "meshes",
    "nodes",     "samplers", "scenes",      "skins",   "textures", "lights",
};

bool gltf_fail_with(gltf_reader *g, const kiln_error *cause) {
    if (!g->failed) {
        *g->error = *cause;
        g->failed = true;
    }
    return false;
}

bool gltf_fail(gltf_reader *g, const char *format, ...) {
    kiln_error cause;
    va_list arguments;
    va_start(arguments, format);
    error_set_from_list(&cause, ERROR_INVALID, format, arguments);
    va_end(arguments);
    return gltf_fail_with(g, &cause);
}

bool gltf_check_count(gltf_reader *g, size_t count, size_t limit, const char *things) {
    kiln_error cause;
    return model_check_count(count, limit, things, &cause) ? !g->failed : gltf_fail_with(g, &cause);
}

bool gltf_finish(gltf_reader *g, gltf_list list, size_t index) {
    if (g->failed && !g->blamed && index != GLTF_NONE && g->error->code == ERROR_INVALID) {
        error_prefix(g->error, "%s[%zu]", GLTF_LIST_NAMES[list], index);
        g->blamed = true;
    }
    return !g->failed;
}

void gltf_warn(gltf_reader *g, const char *format, ...) {
    error_list *warnings = g->source->warnings;
    kiln_error warning;
    va_list arguments;
    va_start(arguments, format);
    error_set_from_list(&warning, ERROR_INVALID, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < warnings->count; i++) {
        if (strcmp(warnings->items[i].message, warning.message) == 0) {
            return;
        }
    }
    *error_list_add(warnings) = warning;
}

static void *check_memory(gltf_reader *g, void *block) {
    if (!block) {
        kiln_error cause;
        error_no_memory(&cause);
        gltf_fail_with(g, &cause);
    }
    return block;
}

void *gltf_alloc(gltf_reader *g, arena *memory, size_t count, size_t size) {
    return g->failed ? NULL : check_memory(g, arena_alloc(memory, count, size));
}

const char *gltf_name(gltf_reader *g, const char *text, const char *kind, size_t index) {
    char numbered[48];
    if (!text || !text[0]) {
        (void)snprintf(numbered, sizeof numbered, "%s_%zu", kind, index);
        text = numbered;
    }
    char *name = text_copy_name((byte_span){(const uint8_t *)text, strnlen(text, LIMIT_NAME_BYTES)}, g->source->memory);
    return check_memory(g, name) ? name : "";
}

bool gltf_index_lists(gltf_reader *g) {
    for (gltf_list list = 0; list < GLTF_LIST_COUNT; list++) {
        const cJSON *owner = list == GLTF_LIGHTS ? gltf_extension(g->root, "KHR_lights_punctual") : g->root;
        size_t count = cJSON_GetArraySize(gltf_member(owner, GLTF_LIST_NAMES[list]));
        const cJSON *item = gltf_first(g, owner, GLTF_LIST_NAMES[list]);
        g->items[list] = gltf_alloc(g, &g->scratch, count, sizeof(const cJSON *));
        for (; g->items[list] && item; item = item->next) {
            g->items[list][g->counts[list]++] = item;
        }
    }
    g->buffers = gltf_alloc(g, &g->scratch, g->counts[GLTF_BUFFERS], sizeof *g->buffers);
    g->views = gltf_alloc(g, &g->scratch, g->counts[GLTF_VIEWS], sizeof *g->views);
    return !g->failed;
}

const cJSON *gltf_item(const gltf_reader *g, gltf_list list, size_t index) {
    return index < g->counts[list] ? g->items[list][index] : NULL;
}

const cJSON *gltf_extension(const cJSON *object, const char *name) {
    return gltf_member(gltf_member(object, "extensions"), name);
}

static const cJSON *member_of_kind(gltf_reader *g, const cJSON *object, const char *key,
                                   cJSON_bool (*is_kind)(const cJSON *), const char *kind) {
    const cJSON *member = gltf_member(object, key);
    if (member && !is_kind(member)) {
        gltf_fail(g, "\"%s\" must be %s", key, kind);
        return NULL;
    }
    return member;
}

static cJSON_bool is_finite(const cJSON *value) {
    return cJSON_IsNumber(value) && isfinite(value->valuedouble);
}

static cJSON_bool is_size(const cJSON *value) {
    return cJSON_IsNumber(value) && value->valuedouble >= 0 && value->valuedouble < 0x1p40 &&
           value->valuedouble == floor(value->valuedouble);
}

const cJSON *gltf_first(gltf_reader *g, const cJSON *object, const char *key) {
    const cJSON *list = member_of_kind(g, object, key, cJSON_IsArray, "a list");
    return list ? list->child : NULL;
}

const char *gltf_text(gltf_reader *g, const cJSON *object, const char *key, const char *fallback) {
    const cJSON *text = member_of_kind(g, object, key, cJSON_IsString, "a string");
    return text ? text->valuestring : fallback;
}

double gltf_number(gltf_reader *g, const cJSON *object, const char *key, double fallback) {
    const cJSON *number = member_of_kind(g, object, key, is_finite, "a number");
    return number ? number->valuedouble : fallback;
}

size_t gltf_size(gltf_reader *g, const cJSON *object, const char *key, size_t fallback) {
    const cJSON *number = member_of_kind(g, object, key, is_size, "a whole number from 0 to 2^40");
    return number ? (size_t)number->valuedouble : fallback;
}

bool gltf_numbers(gltf_reader *g, const cJSON *object, const char *key, size_t count, double *out) {
    if (!gltf_member(object, key)) {
        return false;
    }
    const cJSON *number = gltf_first(g, object, key);
    for (size_t i = 0; i < count; i++, number = number->next) {
        if (!number || !is_finite(number)) {
            return gltf_fail(g, "\"%s\" must be a list of %zu numbers", key, count);
        }
        out[i] = number->valuedouble;
    }
    return true;
}

static double clamped(double value, double most) {
    return fmin(fmax(value, 0), most);
}

double gltf_factor(gltf_reader *g, const cJSON *object, const char *key, double fallback, double most) {
    return clamped(gltf_number(g, object, key, fallback), most);
}

dvec3 gltf_color(gltf_reader *g, const cJSON *object, const char *key, double fallback, double most) {
    double rgb[3] = {fallback, fallback, fallback};
    gltf_numbers(g, object, key, 3, rgb);
    return (dvec3){clamped(rgb[0], most), clamped(rgb[1], most), clamped(rgb[2], most)};
}

size_t gltf_index(gltf_reader *g, const cJSON *value, gltf_list list) {
    if (value && is_size(value) && (size_t)value->valuedouble < g->counts[list]) {
        return (size_t)value->valuedouble;
    }
    if (value) {
        gltf_fail(g, "\"%.100s\" is not the index of one of the model's %zu %s", value->string ? value->string : "[]",
                  g->counts[list], GLTF_LIST_NAMES[list]);
    }
    return GLTF_NONE;
}

size_t gltf_link(gltf_reader *g, const cJSON *object, const char *key, gltf_list list) {
    return gltf_index(g, gltf_member(object, key), list);
}

size_t gltf_required_link(gltf_reader *g, const cJSON *object, const char *key, gltf_list list) {
    if (!gltf_member(object, key)) {
        gltf_fail(g, "\"%s\" is missing", key);
    }
    return gltf_link(g, object, key, list);
}
