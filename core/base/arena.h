/* Many allocations that are freed together. Start from {0}. One thread at a time. */
#pragma once

#include <stddef.h>

typedef struct arena_block arena_block;
typedef struct {
    arena_block *blocks;
} arena;

/* Zeroed and aligned to 16 bytes. NULL only if memory is short or the size overflows; a count of 0 is allowed. */
void *arena_alloc(arena *memory, size_t count, size_t size);
/* Returns `items` if it has room for one more than `count`, and otherwise a larger copy, or NULL. */
void *arena_grow(arena *memory, void *items, size_t count, size_t *capacity, size_t size);
char *arena_strdup(arena *memory, const char *text);
/* Leaves the arena empty and usable. */
void arena_free(arena *memory);
