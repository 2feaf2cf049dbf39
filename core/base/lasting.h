/* An array that is used again and again, and only ever grows. Start from {0}; the owner frees `items`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    void *items;
    size_t count, capacity;
} lasting_list;

/* These return false if memory is short. The first makes room for `count` items in all, and keeps what is there. */
bool lasting_reserve(lasting_list *list, size_t count, size_t size);
bool lasting_append(lasting_list *list, const void *items, size_t count, size_t size);
bool lasting_copy(lasting_list *list, const void *items, size_t count, size_t size);
