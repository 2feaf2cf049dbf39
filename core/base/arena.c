#include "core/base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 16,
    FIRST_BLOCK_BYTES = 2048, /* Many arenas, such as those of queued jobs, never need more. */
    BLOCK_BYTES = 64 * 1024
};

/* AddressSanitizer sees an overflow only at the end of a block, so there each allocation is one. */
#if defined(__SANITIZE_ADDRESS__)
#define SHARES_BLOCKS 0
#elif defined(__has_feature)
#define SHARES_BLOCKS !__has_feature(address_sanitizer)
#else
#define SHARES_BLOCKS 1
#endif

struct arena_block {
    arena_block *next;
    size_t used;
    size_t capacity;
    alignas(ALIGNMENT) unsigned char bytes[];
};

void *arena_alloc(arena *memory, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) {
        return NULL;
    }
    bytes += SHARES_BLOCKS ? -bytes % ALIGNMENT : 0;
    arena_block *block = memory->blocks;
    if (!block || block->capacity - block->used < bytes) {
        size_t usual = block ? BLOCK_BYTES : FIRST_BLOCK_BYTES;
        size_t capacity = !SHARES_BLOCKS || bytes > usual / 4 ? bytes : usual;
        block = calloc(1, sizeof *block + capacity);
        if (!block) {
            return NULL;
        }
        block->capacity = capacity;
        /* A block made for one allocation goes second, so that the room left in the first is still used. */
        arena_block **link = capacity == bytes && memory->blocks ? &memory->blocks->next : &memory->blocks;
        block->next = *link;
        *link = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

void *arena_grow(arena *memory, void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity) {
        return items;
    }
    void *larger = arena_alloc(memory, 2 * count + 4, size);
    if (!larger) {
        return NULL;
    }
    *capacity = 2 * count + 4;
    return count ? memcpy(larger, items, count * size) : larger;
}

char *arena_strdup(arena *memory, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = arena_alloc(memory, size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

void arena_free(arena *memory) {
    while (memory->blocks) {
        arena_block *next = memory->blocks->next;
        free(memory->blocks);
        memory->blocks = next;
    }
}
