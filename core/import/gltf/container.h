/* The two forms of a glTF file: plain JSON, and GLB's chunks. */
#pragma once

#include "core/base/file.h"

#include <cJSON.h>

/* The caller frees the tree with cJSON_Delete. `binary_chunk` is set only if there is one. */
cJSON *gltf_parse(byte_span file, byte_span *binary_chunk, kiln_error *error);

/* Undoes a URI's escapes. A % that starts no escape stands for itself, as does %00 in a path. Returns the length. */
size_t gltf_unescape(const char *text, bool is_path, char *out);
