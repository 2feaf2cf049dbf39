#include "core/scene/paths.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uninorm.h>

static bool is_ascii(const char *text) {
    while (*text && isascii(*text)) {
        text++;
    }
    return !*text;
}

const char *canonical_path(arena *memory, const char *name) {
    size_t size = strlen(name) + 1;
    char *composed =
        is_ascii(name) ? strdup(name) : (char *)u8_normalize(UNINORM_NFC, (const uint8_t *)name, size, NULL, &size);
    char *path = composed ? arena_alloc(memory, size, 1) : NULL;
    if (path) {
        char *end = path;
        char *rest = NULL;
        for (char *part = strtok_r(composed, "/\\", &rest); part; part = strtok_r(NULL, "/\\", &rest)) {
            if (strcmp(part, ".") != 0) {
                end = stpcpy(end == path ? end : stpcpy(end, "/"), part);
            }
        }
    }
    free(composed);
    return path;
}

/* Takes each ".." that has a folder before it back, in place. */
static void resolve_parents(char *path) {
    char *end = path;
    size_t depth = 0;
    for (const char *part = path; *part;) {
        size_t length = strcspn(part, "/");
        bool is_parent = length == 2 && strncmp(part, "..", 2) == 0;
        length += part[length] == '/';
        if (is_parent && depth > 0) {
            char *slash = memrchr(path, '/', (size_t)(end - 1 - path));
            end = slash ? slash + 1 : path;
            depth--;
        } else {
            end = (char *)memmove(end, part, length) + length;
            depth += !is_parent;
        }
        part += length;
    }
    *end = 0;
}

const char *path_beside(arena *memory, const char *model_path, const char *name) {
    char *joined = NULL;
    if (asprintf(&joined, "%.*s%s", (int)folder_length(model_path), model_path, name) < 0) {
        return NULL;
    }
    char *path = (char *)canonical_path(memory, joined);
    free(joined);
    if (path) {
        resolve_parents(path);
    }
    return path;
}

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_for_command(const char *path) {
    for (const char *c = path; *c; c++) {
        if (!isalnum((unsigned char)*c) && !strchr(" +-./_", *c)) {
            return "PATH";
        }
    }
    return strlen(path) <= 100 ? path : "PATH";
}

size_t folder_length(const char *path) {
    return (size_t)(base_name(path) - path);
}
