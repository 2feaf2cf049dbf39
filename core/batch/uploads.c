#include "core/batch/uploads.h"

#include <stdlib.h>

enum {
    SCRATCH_BYTES = 1 << 20
};

static const int SHELF_ARRAYS[] = {SECTION_PRIMITIVES, SECTION_ATTRIBUTES, SECTION_EXTRAS, SECTION_TEXELS, STAGE_NODES};

static bool allocate(uploader *self, int array, size_t bytes, kiln_error *error) {
    self->bytes[array] = 0;
    bool ok = self->target.allocate(self->target.context, array, bytes, error);
    self->bytes[array] = ok ? bytes : 0;
    return ok;
}

bool uploader_resize(uploader *self, const shelf_counts *capacity, kiln_error *error) {
    self->capacity = *capacity;
    bool ok = true;
    for (size_t i = 0; ok && i < sizeof SHELF_ARRAYS / sizeof *SHELF_ARRAYS; i++) {
        ok = allocate(self, SHELF_ARRAYS[i], 0, error);
    }
    return ok;
}

typedef struct {
    int array;
    shelf_kind shelf;
    size_t size;                                           /* Of an entry. */
    void (*raise)(void *entry, const shelf_counts *place); /* NULL if it holds no index. */
} shelf_array;

static void raise_primitive(void *entry, const shelf_counts *place) {
    primitive *shape = entry;
    /* An instance's is a root, which its maker has given in full. */
    shape->index += shape->tags & TAG_INSTANCE ? 0 : (uint32_t)place->of[SHELF_PRIMITIVES];
}

static void raise_node(void *entry, const shelf_counts *place) {
    bvh_node *node = entry;
    node->first_node += (uint32_t)place->of[SHELF_NODES];
    node->first_primitive += (uint32_t)place->of[SHELF_LEAVES];
}

static bool put(uploader *self, const shelf_array *to, size_t first, byte_span entries, kiln_error *error) {
    return !entries.size ||
           ((self->bytes[to->array] || allocate(self, to->array, self->capacity.of[to->shelf] * to->size, error)) &&
            self->target.write(self->target.context, to->array, first * to->size, entries, error));
}

static bool put_raised(uploader *self, const shelf_array *to, const shelf_counts *place, byte_span entries,
                       kiln_error *error) {
    bool is_fixed_world = place->of[SHELF_PROTOTYPES] == 0;
    if (!to->raise || is_fixed_world) {
        return put(self, to, place->of[to->shelf], entries, error);
    }
    size_t step = SCRATCH_BYTES / to->size * to->size;
    for (size_t done = 0; done < entries.size; done += step) {
        size_t bytes = entries.size - done < step ? entries.size - done : step;
        if (!lasting_copy(&self->scratch, entries.data + done, bytes, 1)) {
            return error_no_memory(error);
        }
        for (size_t at = 0; at < bytes; at += to->size) {
            to->raise((uint8_t *)self->scratch.items + at, place);
        }
        if (!put(self, to, place->of[to->shelf] + done / to->size, (byte_span){self->scratch.items, bytes}, error)) {
            return false;
        }
    }
    return true;
}

static const shelf_array NODES = {STAGE_NODES, SHELF_NODES, sizeof(bvh_node), raise_node};

bool uploader_piece(uploader *self, const byte_span sections[PIECE_SECTION_COUNT], const shelf_counts *place,
                    kiln_error *error) {
    static const shelf_array PRIMITIVES = {SECTION_PRIMITIVES, SHELF_PRIMITIVES, sizeof(primitive), raise_primitive};
    static const shelf_array LEAVES = {SECTION_PRIMITIVES, SHELF_LEAVES, sizeof(primitive), raise_primitive};
    static const shelf_array ATTRIBUTES = {SECTION_ATTRIBUTES, SHELF_PRIMITIVES, sizeof(triangle_attributes), NULL};
    static const shelf_array EXTRAS = {SECTION_EXTRAS, SHELF_PRIMITIVES, sizeof(triangle_extras), NULL};
    static const shelf_array TEXELS = {SECTION_TEXELS, SHELF_TEXELS, sizeof(vec4), NULL};
    size_t pyramid = place->of[SHELF_TEXELS] + sections[SECTION_TEXELS].size / sizeof(vec4);
    bool ok = self->target.wants_bvh ? put_raised(self, &NODES, place, sections[PIECE_NODES], error) &&
                                           put_raised(self, &LEAVES, place, sections[PIECE_LEAVES], error)
                                     : put_raised(self, &PRIMITIVES, place, sections[SECTION_PRIMITIVES], error);
    return ok && put_raised(self, &ATTRIBUTES, place, sections[SECTION_ATTRIBUTES], error) &&
           put_raised(self, &EXTRAS, place, sections[SECTION_EXTRAS], error) &&
           put_raised(self, &TEXELS, place, sections[SECTION_TEXELS], error) &&
           put(self, &TEXELS, pyramid, sections[SECTION_SKY_PYRAMID], error);
}

bool uploader_nodes(uploader *self, size_t first, const bvh_node *nodes, size_t count, kiln_error *error) {
    return put(self, &NODES, first, SPAN_OF(nodes, count), error);
}

bool uploader_compare(lasting_list *copy, byte_span bytes, bool *changed, kiln_error *error) {
    if (copy->count == bytes.size && (!bytes.size || memcmp(copy->items, bytes.data, bytes.size) == 0)) {
        return true;
    }
    *changed = true;
    return lasting_copy(copy, bytes.data, bytes.size, 1) || error_no_memory(error);
}

bool uploader_table(uploader *self, int array, byte_span entries, size_t kept, bool *changed, kiln_error *error) {
    if (!entries.size) {
        self->is_stale[array] = true;
        return true;
    }
    bool grows = entries.size > self->bytes[array];
    bool is_whole = grows || self->is_stale[array];
    bool differs = is_whole;
    self->is_stale[array] = false;
    byte_span rest = {entries.data + kept, entries.size - kept};
    if (!uploader_compare(&self->shadows[array], rest, &differs, error) ||
        (grows && !allocate(self, array, entries.size + rest.size / 2 + 4096, error))) {
        return false;
    }
    if (changed) {
        *changed = *changed || differs;
    }
    return !differs || (!is_whole && !rest.size) ||
           self->target.write(self->target.context, array, is_whole ? 0 : kept, is_whole ? entries : rest, error);
}

void uploader_forget_tables(uploader *self) {
    for (size_t i = 0; i < STAGE_ARRAY_COUNT; i++) {
        self->is_stale[i] = true;
    }
}

void uploader_free(uploader *self) {
    for (size_t i = 0; i < STAGE_ARRAY_COUNT; i++) {
        free(self->shadows[i].items);
    }
    free(self->scratch.items);
}
