#include "core/drake/excerpt.h"

#include "core/import/gltf/buffers.h"
#include "core/json/build.h"
#include "core/json/json.h"

#include <stdlib.h>
#include <string.h>

#define BYTES_FILE "views.bin"

enum {
    MOST_DEPTH = 16,  /* Of an item of a list. */
    MOST_GROWTH = 16, /* From the scene to its excerpts, which each repeat what they share. */
    SPARE_BYTES = 64 << 20,
};

typedef struct {
    size_t excerpt; /* The last that took it, from 1. */
    size_t index;   /* In that one. */
} adoption;

typedef struct {
    gltf_list list;
    size_t index;
} item_name;

struct excerpts {
    gltf_reader *g;
    bool keeps_looks;
    const file_sink *out;
    size_t number, written_bytes;

    adoption *adoptions[GLTF_LIST_COUNT];
    size_t counts[GLTF_LIST_COUNT]; /* In the present excerpt. */
    item_name *queue;               /* Its items, in the order in which they were met. */
    size_t queued;

    size_t *view_ends; /* In the file of bytes; 0 until a view has a place there. */
    size_t *placed_views;
    size_t placed_count, file_size;
};

excerpts *excerpts_open(gltf_reader *g, bool keeps_looks, const file_sink *out) {
    excerpts self = {.g = g, .keeps_looks = keeps_looks, .out = out};
    size_t total = 0;
    for (gltf_list list = 0; list < GLTF_LIST_COUNT; list++) {
        self.adoptions[list] = gltf_alloc(g, &g->scratch, g->counts[list], sizeof(adoption));
        total += g->counts[list];
    }
    self.queue = gltf_alloc(g, &g->scratch, total, sizeof *self.queue);
    self.view_ends = gltf_alloc(g, &g->scratch, g->counts[GLTF_VIEWS], sizeof(size_t));
    self.placed_views = gltf_alloc(g, &g->scratch, g->counts[GLTF_VIEWS], sizeof(size_t));
    excerpts *kept = gltf_alloc(g, &g->scratch, 1, sizeof self);
    return kept ? memcpy(kept, &self, sizeof self) : NULL;
}

uint32_t primitive_label(gltf_reader *g, const cJSON *primitive) {
    const cJSON *material = gltf_item(g, GLTF_MATERIALS, gltf_link(g, primitive, "material", GLTF_MATERIALS));
    dvec3 color = gltf_color(g, gltf_member(material, "pbrMetallicRoughness"), "baseColorFactor", 1, 1);
    return (uint32_t)(lround(255 * color.x) << 16 | lround(255 * color.y) << 8 | lround(255 * color.z));
}

/* Makes the link lead to the item's copy. */
static void adopt(excerpts *self, cJSON *link, gltf_list list) {
    size_t index = gltf_index(self->g, link, list);
    if (index == GLTF_NONE) {
        return;
    }
    adoption *known = &self->adoptions[list][index];
    if (known->excerpt != self->number) {
        *known = (adoption){self->number, self->counts[list]++};
        self->queue[self->queued++] = (item_name){list, index};
    }
    cJSON_SetNumberHelper(link, (double)known->index);
}

static bool has_key(const cJSON *value, const char *key) {
    return value->string && strcmp(value->string, key) == 0;
}

/* The list that the number at the end of this path is an index into, or GLTF_LIST_COUNT. */
static gltf_list list_of_link(cJSON *const *path, size_t depth) {
    static const struct {
        const char *key;
        gltf_list list;
    } LINKS[] = {{"mesh", GLTF_MESHES},       {"light", GLTF_LIGHTS},     {"material", GLTF_MATERIALS},
                 {"indices", GLTF_ACCESSORS}, {"bufferView", GLTF_VIEWS}, {"index", GLTF_TEXTURES},
                 {"source", GLTF_IMAGES},     {"sampler", GLTF_SAMPLERS}};
    if (depth >= 2 && (has_key(path[depth - 1], "attributes") || has_key(path[depth - 2], "targets"))) {
        return has_key(path[depth - 2], "KHR_draco_mesh_compression") ? GLTF_LIST_COUNT : GLTF_ACCESSORS;
    }
    for (size_t i = 0; i < sizeof LINKS / sizeof *LINKS; i++) {
        if (has_key(path[depth], LINKS[i].key)) {
            return LINKS[i].list;
        }
    }
    return GLTF_LIST_COUNT;
}

static bool is_left_out(const excerpts *self, const cJSON *parent, const cJSON *member) {
    bool is_look = has_key(member, "material") || has_key(member, "KHR_lights_punctual") ||
                   (has_key(parent, "attributes") && member->string &&
                    (has_key(member, "NORMAL") || has_key(member, "TANGENT") ||
                     strncmp(member->string, "TEXCOORD_", 9) == 0 || strncmp(member->string, "COLOR_", 6) == 0));
    return has_key(member, "name") || has_key(member, "extras") || has_key(member, "KHR_materials_variants") ||
           (is_look && !self->keeps_looks);
}

static void adopt_links(excerpts *self, cJSON *item) {
    cJSON *path[MOST_DEPTH + 1] = {item, item ? item->child : NULL};
    for (size_t depth = 1; depth > 0 && !self->g->failed;) {
        cJSON *at = path[depth];
        if (!at) {
            depth--;
            path[depth] = path[depth] ? path[depth]->next : NULL;
        } else if (is_left_out(self, path[depth - 1], at)) {
            path[depth] = at->next;
            cJSON_Delete(cJSON_DetachItemViaPointer(path[depth - 1], at));
        } else if (at->child && depth == MOST_DEPTH) {
            gltf_fail(self->g, "it is nested more than %d deep", MOST_DEPTH);
        } else if (at->child) {
            path[++depth] = at->child;
        } else {
            gltf_list list = cJSON_IsNumber(at) ? list_of_link(path, depth) : GLTF_LIST_COUNT;
            if (list != GLTF_LIST_COUNT) {
                adopt(self, at, list);
            }
            path[depth] = at->next;
        }
    }
}

static void copy_member(cJSON *to, const cJSON *from, const char *key) {
    const cJSON *member = gltf_member(from, key);
    if (member) {
        json_add(to, key, cJSON_Duplicate(member, true));
    }
}

static cJSON *copy_view(excerpts *self, size_t index) {
    byte_span bytes = {0};
    if (!gltf_view(self->g, index, &bytes)) {
        return NULL;
    }
    if (!self->view_ends[index]) {
        self->file_size = self->view_ends[index] = (self->file_size + 3) / 4 * 4 + bytes.size;
        self->placed_views[self->placed_count++] = index;
    }
    cJSON *view = cJSON_CreateObject();
    json_add(view, "buffer", cJSON_CreateNumber(0));
    json_add(view, "byteOffset", cJSON_CreateNumber((double)(self->view_ends[index] - bytes.size)));
    json_add(view, "byteLength", cJSON_CreateNumber((double)bytes.size));
    size_t stride = gltf_size(self->g, gltf_item(self->g, GLTF_VIEWS, index), "byteStride", 0);
    if (stride) {
        json_add(view, "byteStride", cJSON_CreateNumber((double)stride));
    }
    return view;
}

static cJSON *copy_mesh(gltf_reader *g, const cJSON *original, uint32_t label) {
    cJSON *mesh = cJSON_CreateObject();
    cJSON *primitives = json_add(mesh, "primitives", cJSON_CreateArray());
    for (const cJSON *each = gltf_first(g, original, "primitives"); each; each = each->next) {
        if (label == ANY_LABEL || primitive_label(g, each) == label) {
            json_add(primitives, NULL, cJSON_Duplicate(each, true));
        }
    }
    copy_member(mesh, original, "weights");
    return mesh;
}

/* Drake's own renderers draw both sides and blend by a colour's alpha, and its exporter says neither. */
static void complete_material(gltf_reader *g, cJSON *material) {
    double color[4] = {1, 1, 1, 1};
    gltf_numbers(g, gltf_member(material, "pbrMetallicRoughness"), "baseColorFactor", 4, color);
    if (color[3] < 1 && !gltf_member(material, "alphaMode")) {
        json_add(material, "alphaMode", cJSON_CreateString("BLEND"));
    }
    cJSON_DeleteItemFromObjectCaseSensitive(material, "doubleSided");
    json_add(material, "doubleSided", cJSON_CreateTrue());
}

static cJSON *copy_item(excerpts *self, item_name name, uint32_t label) {
    const cJSON *original = gltf_item(self->g, name.list, name.index);
    if (name.list == GLTF_VIEWS) {
        return copy_view(self, name.index);
    }
    cJSON *copy = name.list == GLTF_MESHES ? copy_mesh(self->g, original, label) : cJSON_Duplicate(original, true);
    if (name.list == GLTF_MATERIALS) {
        complete_material(self->g, copy);
    }
    adopt_links(self, copy);
    return copy;
}

static cJSON *copy_node(excerpts *self, size_t index) {
    const cJSON *original = gltf_item(self->g, GLTF_NODES, index);
    cJSON *node = cJSON_CreateObject();
    copy_member(node, original, "mesh");
    copy_member(node, original, "weights");
    copy_member(node, original, "extensions");
    adopt_links(self, node);
    double columns[16] = {[15] = 1};
    for (size_t i = 0; i < 12; i++) {
        columns[i / 3 * 4 + i % 3] = self->g->nodes[index].world.m[i % 3][i / 3];
    }
    json_add(node, "matrix", cJSON_CreateDoubleArray(columns, 16));
    gltf_finish(self->g, GLTF_NODES, index);
    return node;
}

static cJSON *list_in(cJSON *root, gltf_list list) {
    cJSON *owner = root;
    if (list == GLTF_LIGHTS) {
        owner =
            json_ensure(json_ensure(root, "extensions", cJSON_CreateObject), "KHR_lights_punctual", cJSON_CreateObject);
    }
    return json_ensure(owner, GLTF_LIST_NAMES[list], cJSON_CreateArray);
}

size_t send_json(gltf_reader *g, const file_sink *out, const char *name, cJSON *root) {
    kiln_error cause;
    char *text = g->failed ? NULL : json_print(root);
    cJSON_Delete(root);
    size_t size = text ? strlen(text) : 0;
    bool ok = (text || error_no_memory(&cause)) && out->begin_file(out->context, name, &cause) &&
              out->write(out->context, text, size, &cause);
    free(text);
    return ok || gltf_fail_with(g, &cause) ? size : 0;
}

bool excerpt_write(excerpts *self, const char *name, const size_t *nodes, size_t count, uint32_t label) {
    gltf_reader *g = self->g;
    self->number++;
    self->queued = 0;
    memset(self->counts, 0, sizeof self->counts);
    cJSON *root = cJSON_CreateObject();
    cJSON *asset = json_add(root, "asset", cJSON_CreateObject());
    json_add(asset, "version", cJSON_CreateString("2.0"));
    json_add(asset, "generator", cJSON_CreateString(gltf_text(g, gltf_member(g->root, "asset"), "generator", "")));
    for (size_t i = 0; i < count && !g->failed; i++) {
        json_add(list_in(root, GLTF_NODES), NULL, copy_node(self, nodes[i]));
    }
    for (size_t i = 0; i < self->queued && !g->failed; i++) {
        item_name item = self->queue[i];
        json_add(list_in(root, item.list), NULL, copy_item(self, item, label));
        gltf_finish(g, item.list, item.index);
    }
    json_add(json_add(list_in(root, GLTF_BUFFERS), NULL, cJSON_CreateObject()), "uri", cJSON_CreateString(BYTES_FILE));
    self->written_bytes += send_json(g, self->out, name, root);
    return gltf_check_count(g, self->written_bytes + self->file_size, MOST_GROWTH * g->bytes_held + SPARE_BYTES,
                            "bytes once each body has its own copy of what it shares");
}

bool excerpts_finish(excerpts *self) {
    static const uint8_t PADDING[4];
    const file_sink *out = self->out;
    kiln_error cause;
    bool ok = self->placed_count == 0 || out->begin_file(out->context, BYTES_FILE, &cause);
    for (size_t i = 0; ok && i < self->placed_count; i++) {
        byte_span bytes = self->g->views[self->placed_views[i]];
        ok = out->write(out->context, bytes.data, bytes.size, &cause) &&
             out->write(out->context, PADDING, -bytes.size % 4, &cause);
    }
    return ok || gltf_fail_with(self->g, &cause);
}
