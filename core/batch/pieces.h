/* The files of a stock, each named by a digest of what it is made from. One thread at a time.
 *
 * The converter makes each piece once and leaves it in the folder. A worker reads them, and makes for itself, and does
 * not keep, any that needs no user's file: a fixed world under other materials than the converter met, above all. */
#pragma once

#include "core/accel/scene_tree.h"
#include "core/base/lasting.h"
#include "core/flatten/draft.h"
#include "core/scene/names.h"

/* A piece has a scene's sections, most of them empty, and these. */
enum {
    PIECE_FACTS = SECTION_COUNT, /* One piece_facts. */
    PIECE_HEAP,                  /* A model or a shape, as heap.h packs it. */
    PIECE_NODES,
    PIECE_LEAVES,   /* The BVH's primitives. */
    PIECE_WARNINGS, /* Of its making. */
    PIECE_SECTION_COUNT,
};

typedef struct {
    uint32_t first_material_id; /* Of a model's numbering. */
    tree_depths depths;
    placed_image image;
    sky_measures sky;
    world_survey survey; /* Of a fixed world. */
} piece_facts;

/* The arrays of a device in which pieces lie. */
typedef enum {
    SHELF_PROTOTYPES,
    SHELF_PRIMITIVES, /* With their attributes. */
    SHELF_NODES,
    SHELF_LEAVES,
    SHELF_TEXELS, /* With the pyramids of skies. */
    SHELF_COUNT,
} shelf_kind;

typedef struct {
    uint64_t of[SHELF_COUNT];
} shelf_counts;

typedef struct {
    digest key;
    bool is_counted;          /* By the import. */
    const piece_facts *facts; /* NULL unless it is open. */
    byte_span sections[PIECE_SECTION_COUNT];
    byte_span mapping;
    arena memory;
    void *unpacked;     /* Its heap, for whoever reads that. */
    uint64_t shelving;  /* The one in which `place` holds. */
    shelf_counts place; /* Where it starts. */
} piece;

typedef enum {
    STORE_IMPORT,
    STORE_AHEAD, /* One of many that make pieces for the import to find. */
    STORE_WORKER,
} store_role;

typedef struct {
    const char *folder;
    store_role role;
    bool with_bvh;
    RTCDevice embree; /* Opened when it is first needed. */
    name_index keys;
    lasting_list pieces; /* Of pointers. */
    arena memory;
    size_t mappings;
    uint64_t held_bytes, largest_held; /* Of open pieces that the folder does not back. */
    _Atomic uint64_t *written_bytes;   /* For STORE_AHEAD: by all of them. */
    uint64_t stored_bytes;             /* For STORE_IMPORT: of all pieces so far, */
    shelf_counts stored;               /* and what they take on a device. */
    bool has_extras;
} piece_store;

/* A piece while it is made. What its sections point to lives in the draft or the tree. */
typedef struct {
    scene_draft draft;
    wide_tree tree;
    piece_facts facts;
    error_list warnings;
    char *heap;
    size_t heap_size;
    byte_span sections[PIECE_SECTION_COUNT]; /* The maker fills in those of a scene. */
} piece_draft;

typedef struct {
    digest key;
    bool needs_files;
    bool (*make)(piece_store *store, const void *context, piece_draft *out, kiln_error *error);
    const void *context;
    error_list *warnings; /* The import is told those of a piece once. NULL if it can have none. */
} piece_order;

/* `kind` tells what the rest means. */
digest piece_key(const char *kind, const char *first, const char *second, byte_span numbers);

/* Opens the piece, and makes it first if it must. A worker that would need a user's file gets ERROR_NOT_FOUND. */
piece *pieces_get(piece_store *store, const piece_order *order, kiln_error *error);
RTCDevice pieces_embree(piece_store *store, kiln_error *error);
/* Whether so much is open that the caller should close it all. */
bool pieces_are_many(const piece_store *store);
void pieces_close(piece_store *store);
void pieces_free(piece_store *store);

shelf_counts piece_size(const piece *self);
/* On a GPU if there are any nodes, and else on the CPU. */
uint64_t shelf_bytes(const shelf_counts *counts, bool has_extras);
