/* Builds a tree with no check at each step: if memory is short, nothing leaks, and the tree cannot be printed. */
#pragma once

#include <cJSON.h>

/* Frees a value that could not be added, and gives the parent a type that fails any printing of its tree. */
static inline void json_spoil(cJSON *parent, cJSON *value) {
    cJSON_Delete(value);
    if (parent) {
        parent->type &= cJSON_IsReference | cJSON_StringIsConst;
    }
}

/* Takes over the value, and returns it, or NULL if it could not be added. The key is NULL for a list. */
static inline cJSON *json_add(cJSON *parent, const char *key, cJSON *value) {
    if (key ? cJSON_AddItemToObject(parent, key, value) : cJSON_AddItemToArray(parent, value)) {
        return value;
    }
    json_spoil(parent, value);
    return NULL;
}

/* The member with this key, which `create` makes if there is none. */
static inline cJSON *json_ensure(cJSON *object, const char *key, cJSON *(*create)(void)) {
    cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
    return member ? member : json_add(object, key, create());
}
