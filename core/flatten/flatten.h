/* Turns a document and its files into a scene file: the flat arrays that every device renders from. */
#pragma once

#include "core/scene/document.h"

/* Part of every cache key. Raise it when the same document would give another scene file or BVH file. */
enum {
    FLATTEN_VERSION = 15
};

/* The document must be bound, and `files_folder` holds each of its files under the hex of its digest.
 * What had to be left out is added to `warnings`. */
bool flatten_scene(const job_document *document, const char *files_folder, const char *scene_path, error_list *warnings,
                   kiln_error *error);
