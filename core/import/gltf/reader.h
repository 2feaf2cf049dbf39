/* One import's state, and checked access to its JSON.
 *
 * The first fault is kept and sets `failed`. A getter that meets a fault returns its fallback, so a function can read
 * all of an object and check once, before it trusts a size. Every getter takes NULL as an object with no keys. */
#pragma once

#include "core/import/gltf/container.h"
#include "core/import/model.h"

#define GLTF_NONE SIZE_MAX

typedef enum {
    GLTF_ACCESSORS,
    GLTF_BUFFERS,
    GLTF_VIEWS,
    GLTF_CAMERAS,
    GLTF_IMAGES,
    GLTF_MATERIALS,
    GLTF_MESHES,
    GLTF_NODES,
    GLTF_SAMPLERS,
    GLTF_SCENES,
    GLTF_SKINS,
    GLTF_TEXTURES,
    GLTF_LIGHTS,
    GLTF_LIST_COUNT,
} gltf_list;

extern const char *const GLTF_LIST_NAMES[GLTF_LIST_COUNT];

typedef struct {
    affine world;
    size_t parent;    /* Or GLTF_NONE. */
    bool is_in_scene; /* The default one. */
    bool is_shown;    /* That, and not hidden. */
} gltf_node;

typedef struct {
    const model_source *source;
    cJSON *root;
    byte_span file, binary_chunk;
    size_t bytes_held; /* Of the files opened and the data decompressed so far. */
    arena scratch;     /* Lasts for this import. */
    kiln_error *error;
    bool failed, blamed;

    const cJSON **items[GLTF_LIST_COUNT];
    size_t counts[GLTF_LIST_COUNT];

    /* One for each item of the file's list. All but the nodes are filled in when first used. */
    gltf_node *nodes;
    byte_span *buffers, *views;
    struct gltf_material *materials;
    struct gltf_image *images;

    const size_t *node_order; /* Each node comes after its parent. */

    uint32_t *vertex_slots; /* All 0 between primitives. */
    size_t vertex_slot_count;
    bool has_lines;
    model_data model;
} gltf_reader;

/* These two return false. */
bool gltf_fail(gltf_reader *g, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool gltf_fail_with(gltf_reader *g, const kiln_error *cause);
/* Fails if there are more `things` than the limit. Returns whether all is well. */
bool gltf_check_count(gltf_reader *g, size_t count, size_t limit, const char *things);
/* Ends the reading of an item: names it in a fault that has no place yet, and returns whether all is well. */
bool gltf_finish(gltf_reader *g, gltf_list list, size_t index);
/* Each message is given once. */
void gltf_warn(gltf_reader *g, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* NULL after any fault. */
void *gltf_alloc(gltf_reader *g, arena *memory, size_t count, size_t size);
/* A copy for the model, in valid UTF-8. If `text` is NULL or empty, it is KIND_INDEX. */
const char *gltf_name(gltf_reader *g, const char *text, const char *kind, size_t index);

bool gltf_index_lists(gltf_reader *g);
/* NULL for GLTF_NONE. */
const cJSON *gltf_item(const gltf_reader *g, gltf_list list, size_t index);

const cJSON *gltf_extension(const cJSON *object, const char *name);
/* The first element of a list. */
const cJSON *gltf_first(gltf_reader *g, const cJSON *object, const char *key);
const char *gltf_text(gltf_reader *g, const cJSON *object, const char *key, const char *fallback);
double gltf_number(gltf_reader *g, const cJSON *object, const char *key, double fallback);
/* Clamped to lie from 0 to `most`. */
double gltf_factor(gltf_reader *g, const cJSON *object, const char *key, double fallback, double most);
dvec3 gltf_color(gltf_reader *g, const cJSON *object, const char *key, double fallback, double most);
/* Reads the first `count` of a list. Leaves `out` alone, and returns false, if the key is absent. */
bool gltf_numbers(gltf_reader *g, const cJSON *object, const char *key, size_t count, double *out);
/* A whole number below 2^40, so that sums of these, and products with a stride, do not overflow. */
size_t gltf_size(gltf_reader *g, const cJSON *object, const char *key, size_t fallback);

/* An index into one of the file's lists, or GLTF_NONE if it is absent or wrong. */
size_t gltf_index(gltf_reader *g, const cJSON *value, gltf_list list);
size_t gltf_link(gltf_reader *g, const cJSON *object, const char *key, gltf_list list);
size_t gltf_required_link(gltf_reader *g, const cJSON *object, const char *key, gltf_list list);
