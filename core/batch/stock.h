/* A batch's stock: a folder of everything that is slow to make and that its frames share. Each decoded model, each
 * image, each mesh with its BVH, and the objects that have no name and so cannot move, is one file of it. */
#pragma once

#include "core/scene/document.h"

/* What the stock takes on a device. */
typedef struct {
    uint64_t least_bytes; /* Enough for any one frame. */
    uint64_t whole_bytes; /* Enough to load nothing twice. */
} stock_size;

/* Fills the folder, and finds the errors of every frame that only its files can show. The batch must be bound and
 * change its scene; the rest is as for flatten_scene. GPUs need `with_bvh`. */
bool stock_import(job_document *batch, const char *files_folder, const char *folder, bool with_bvh,
                  error_list *warnings, kiln_error *error);

/* Needs no device. Fails as sections_map does. */
bool stock_measure(const char *folder, stock_size *out, kiln_error *error);
