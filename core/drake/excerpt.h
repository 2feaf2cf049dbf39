/* Copies some of a glTF's nodes into a glTF of their own, with the meshes, materials and images that they lead to.
 * The bytes of all excerpts are in one file beside them. Faults are the reader's. */
#pragma once

#include "core/import/archive.h"
#include "core/import/gltf/reader.h"

#define ANY_LABEL UINT32_MAX

typedef struct excerpts excerpts;

/* Without `keeps_looks`, only the shapes are copied. It lives in the reader's scratch memory. */
excerpts *excerpts_open(gltf_reader *g, bool keeps_looks, const file_sink *out);

/* Each node stands at its `world`. Of its mesh, the primitives with this label are kept. */
bool excerpt_write(excerpts *self, const char *name, const size_t *nodes, size_t count, uint32_t label);
/* Writes the file of bytes. */
bool excerpts_finish(excerpts *self);

/* Its base colour, as 0xRRGGBB. */
uint32_t primitive_label(gltf_reader *g, const cJSON *primitive);

/* Writes the tree as a whole file, and deletes it. Returns its size, or 0 after a fault. */
size_t send_json(gltf_reader *g, const file_sink *out, const char *name, cJSON *root);
