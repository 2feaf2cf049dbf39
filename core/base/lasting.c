#include "core/base/lasting.h"

#include <stdlib.h>
#include <string.h>

bool lasting_reserve(lasting_list *list, size_t count, size_t size) {
    if (list->items && count <= list->capacity) {
        return true;
    }
    size_t capacity = count + count / 2 + 16;
    void *items = reallocarray(list->items, capacity, size);
    if (items) {
        list->items = items;
        list->capacity = capacity;
    }
    return items != NULL;
}

bool lasting_append(lasting_list *list, const void *items, size_t count, size_t size) {
    if (!lasting_reserve(list, list->count + count, size)) {
        return false;
    }
    void *end = (char *)list->items + list->count * size;
    list->count += count;
    return !count || memcpy(end, items, count * size);
}

bool lasting_copy(lasting_list *list, const void *items, size_t count, size_t size) {
    if (!lasting_reserve(list, count, size)) {
        return false;
    }
    list->count = count;
    return !count || memcpy(list->items, items, count * size);
}
