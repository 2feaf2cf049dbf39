#include "core/batch/pieces.h"

#include "core/base/parallel.h"
#include "core/flatten/flatten.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PIECE_FORMAT ((uint64_t)FLATTEN_VERSION << 32 | 0x43504b52) /* "RKPC" */

enum {
    LEAST_MAPPED_BYTES = 64 << 10, /* A process may have only so many mappings, so smaller pieces are copied. */
    MOST_MAPPINGS = 16384,
    MOST_HELD_BYTES = 1 << 30, /* Besides two of the largest, or a vast fixed world would be made for every frame. */
};

static_assert((int)PIECE_SECTION_COUNT <= (int)SECTIONS_MOST, "a piece is one file");

digest piece_key(const char *kind, const char *first, const char *second, byte_span numbers) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    digest_add_text(&hash, kind);
    digest_add_text(&hash, first);
    digest_add_text(&hash, second);
    sha256_update(&hash, numbers.size, numbers.data);
    return digest_finish(&hash);
}

shelf_counts piece_size(const piece *self) {
    const byte_span *sections = self->sections;
    return (shelf_counts){
        {[SHELF_PROTOTYPES] = sections[SECTION_PROTOTYPES].size / sizeof(prototype),
         [SHELF_PRIMITIVES] = sections[SECTION_PRIMITIVES].size / sizeof(primitive),
         [SHELF_NODES] = sections[PIECE_NODES].size / sizeof(bvh_node),
         [SHELF_LEAVES] = sections[PIECE_LEAVES].size / sizeof(primitive),
         [SHELF_TEXELS] = (sections[SECTION_TEXELS].size + sections[SECTION_SKY_PYRAMID].size) / sizeof(vec4)}};
}

uint64_t shelf_bytes(const shelf_counts *counts, bool has_extras) {
    const uint64_t *of = counts->of;
    /* Embree's BVH takes about twice as much as the primitives. */
    uint64_t geometry = of[SHELF_NODES] ? of[SHELF_NODES] * sizeof(bvh_node) + of[SHELF_LEAVES] * sizeof(primitive)
                                        : 3 * of[SHELF_PRIMITIVES] * sizeof(primitive);
    return geometry + of[SHELF_PRIMITIVES] * (sizeof(triangle_attributes) + has_extras * sizeof(triangle_extras)) +
           of[SHELF_TEXELS] * sizeof(vec4);
}

RTCDevice pieces_embree(piece_store *store, kiln_error *error) {
    store->embree = store->embree ? store->embree : embree_open(parallel_core_count(), error);
    return store->embree;
}

static piece *entry_for(piece_store *store, const digest *key) {
    uint32_t known = name_index_find(&store->keys, key->hex);
    if (known != NAME_ABSENT) {
        return ((piece **)store->pieces.items)[known];
    }
    piece *added = arena_alloc(&store->memory, 1, sizeof *added);
    if (!added || !lasting_reserve(&store->pieces, store->pieces.count + 1, sizeof(piece *))) {
        return NULL;
    }
    added->key = *key;
    uint32_t *index = name_index_slot(&store->keys, added->key.hex);
    if (!index) {
        return NULL;
    }
    *index = (uint32_t)store->pieces.count++;
    return ((piece **)store->pieces.items)[*index] = added;
}

static uint64_t total_bytes(const byte_span *sections) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < PIECE_SECTION_COUNT; i++) {
        bytes += sections[i].size;
    }
    return bytes;
}

static bool hold_sections(piece_store *store, piece *self, const byte_span *sections, kiln_error *error) {
    uint64_t bytes = total_bytes(sections);
    store->held_bytes += bytes;
    store->largest_held = bytes > store->largest_held ? bytes : store->largest_held;
    for (size_t i = 0; i < PIECE_SECTION_COUNT; i++) {
        void *copy = arena_alloc(&self->memory, sections[i].size, 1);
        if (!copy) {
            return error_no_memory(error);
        }
        self->sections[i] =
            (byte_span){sections[i].size ? memcpy(copy, sections[i].data, sections[i].size) : copy, sections[i].size};
    }
    return true;
}

static bool open_stored(piece_store *store, piece *self, const char *path, kiln_error *error) {
    if (!sections_map(path, PIECE_FORMAT, &self->mapping, self->sections, PIECE_SECTION_COUNT, error)) {
        return false;
    }
    if (self->mapping.size >= LEAST_MAPPED_BYTES) {
        store->mappings++;
        return true;
    }
    bool ok = hold_sections(store, self, self->sections, error);
    file_unmap(&self->mapping);
    return ok;
}

static bool check_total(uint64_t bytes, kiln_error *error) {
    return bytes >> 30 < LIMIT_STOCK_GIB ||
           error_set(error, ERROR_TOO_LARGE,
                     "the batch's meshes and images take over %d GiB once they are decoded; split it into several jobs",
                     LIMIT_STOCK_GIB);
}

static bool store_piece(piece_store *store, piece *self, const byte_span *sections, const char *path,
                        kiln_error *error) {
    if (store->written_bytes) {
        *store->written_bytes += total_bytes(sections);
    }
    return sections_write(path, PIECE_FORMAT, sections, PIECE_SECTION_COUNT, false, error) &&
           open_stored(store, self, path, error);
}

static bool count_piece(piece_store *store, piece *self, error_list *warnings, kiln_error *error) {
    self->is_counted = true;
    shelf_counts size = piece_size(self);
    for (shelf_kind shelf = 0; shelf < SHELF_COUNT; shelf++) {
        store->stored.of[shelf] += size.of[shelf];
    }
    store->has_extras |= self->sections[SECTION_EXTRAS].size > 0;
    byte_span told = self->sections[PIECE_WARNINGS];
    for (size_t i = 0; i < told.size / sizeof(kiln_error); i++) {
        *error_list_add(warnings) = ((const kiln_error *)told.data)[i];
    }
    store->stored_bytes += total_bytes(self->sections);
    return check_total(store->stored_bytes, error);
}

static bool make_piece(piece_store *store, piece *self, const piece_order *order, const char *path, kiln_error *error) {
    piece_draft made = {0};
    bool ok = (!store->written_bytes || check_total(*store->written_bytes, error)) &&
              order->make(store, order->context, &made, error);
    made.sections[PIECE_FACTS] = SPAN_OF(&made.facts, 1);
    made.sections[PIECE_HEAP] = SPAN_OF(made.heap, made.heap_size);
    made.sections[PIECE_NODES] = SPAN_OF(made.tree.nodes, made.tree.node_count);
    made.sections[PIECE_LEAVES] = SPAN_OF(made.tree.primitives, made.tree.primitive_count);
    made.sections[PIECE_WARNINGS] = SPAN_OF(made.warnings.items, made.warnings.count);
    ok = ok && (store->role != STORE_WORKER ? store_piece(store, self, made.sections, path, error)
                                            : hold_sections(store, self, made.sections, error));
    draft_close_files(&made.draft);
    arena_free(&made.draft.memory);
    wide_tree_free(&made.tree);
    free(made.heap);
    return ok;
}

piece *pieces_get(piece_store *store, const piece_order *order, kiln_error *error) {
    piece *self = entry_for(store, &order->key);
    if (!self) {
        error_no_memory(error);
        return NULL;
    }
    if (self->facts) {
        return self;
    }
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", store->folder, self->key.hex);
    bool is_there = (store->role == STORE_WORKER && order->needs_files) || access(path, F_OK) == 0;
    if (!(is_there ? open_stored(store, self, path, error) : make_piece(store, self, order, path, error))) {
        return NULL;
    }
    self->facts = (const piece_facts *)self->sections[PIECE_FACTS].data;
    return store->role != STORE_IMPORT || self->is_counted || count_piece(store, self, order->warnings, error) ? self
                                                                                                               : NULL;
}

bool pieces_are_many(const piece_store *store) {
    return store->mappings > MOST_MAPPINGS || store->held_bytes > MOST_HELD_BYTES + 2 * store->largest_held;
}

void pieces_close(piece_store *store) {
    for (size_t i = 0; i < store->pieces.count; i++) {
        piece *each = ((piece **)store->pieces.items)[i];
        file_unmap(&each->mapping);
        arena_free(&each->memory);
        *each = (piece){.key = each->key, .is_counted = each->is_counted};
    }
    store->mappings = store->held_bytes = 0;
}

void pieces_free(piece_store *store) {
    pieces_close(store);
    name_index_free(&store->keys);
    free(store->pieces.items);
    arena_free(&store->memory);
    if (store->embree) {
        rtcReleaseDevice(store->embree);
    }
}
