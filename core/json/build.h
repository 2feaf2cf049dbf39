/* Builds a tree with no check at each step: when memory is short, branches are left out and nothing leaks. */
#pragma once

#include <cJSON.h>

/* Takes over the value, and returns it, or NULL if it could not be added. The key is NULL for a list. */
static inline cJSON *json_add(cJSON *parent, const char *key, cJSON *value) {
    if (key ? cJSON_AddItemToObject(parent, key, value) : cJSON_AddItemToArray(parent, value)) {
        return value;
    }
    cJSON_Delete(value);
    return NULL;
}

/* The member with this key, which `create` makes if there is none. */
static inline cJSON *json_ensure(cJSON *object, const char *key, cJSON *(*create)(void)) {
    cJSON *member = cJSON_GetObjectItemCaseSensitive(object, key);
    return member ? member : json_add(object, key, create());
}
