/* The two forms of a glTF file: plain JSON, and GLB's chunks. */
#pragma once

#include "core/base/file.h"

#include <cJSON.h>

/* The caller frees the tree with cJSON_Delete. `binary_chunk` is set only if there is one. */
cJSON *gltf_parse(byte_span file, byte_span *binary_chunk, kiln_error *error);
/* NULL if it is absent or null. Of a key that is repeated, the last counts. */
const cJSON *gltf_member(const cJSON *object, const char *key);
/* The tree leaves out the base64 of a buffer's long data: URI. This finds it in the file, or is empty. */
byte_span gltf_lifted_base64(byte_span file, const cJSON *buffer);

/* Undoes a URI's escapes. A % that starts no escape stands for itself, as does %00 in a path. Returns the length. */
size_t gltf_unescape(const char *text, bool is_path, char *out);
