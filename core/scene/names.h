/* Looking names up, and guessing which one a misspelt name stands for. */
#pragma once

#include "core/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

/* A balanced tree, so no choice of names makes it slow. Start from {0}. The names must outlive it. */
typedef struct {
    void *root;
    arena entries;
} name_index;

#define NAME_ABSENT UINT32_MAX
#define NAME_REMOVED (UINT32_MAX - 1) /* For an index that lies over another. */

/* The name's number, to read or set; NAME_ABSENT at first. NULL if memory is short. */
uint32_t *name_index_slot(name_index *index, const char *name);
uint32_t name_index_find(const name_index *index, const char *name);
void name_index_free(name_index *index);

/* Start from {.written = name}, and offer each valid name in turn. */
typedef struct {
    const char *written;
    const char *meant; /* NULL while nothing is close. */
    size_t distance;
} near_miss;

void near_miss_offer(near_miss *miss, const char *candidate);

/* Names for a message, as in `a, b, c`. Start from {0}. */
typedef struct {
    char text[200];
} name_list;

/* Leaves out a name that is there already, and ends with an ellipsis once it is full. */
void name_list_add(name_list *list, const char *name);
