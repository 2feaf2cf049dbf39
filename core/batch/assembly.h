/* Puts a frame together on the host, from a stock's pieces. It takes time for the frame's objects, materials and
 * lights, and none for triangles, texels or the fixed world's instances.
 *
 * On every shelf the fixed world comes first, in room that is set aside for it. The loose world's shapes and the images
 * follow as they are wanted, and the loose world itself lies above them all, where it lasts for one frame. */
#pragma once

#include "core/batch/supplies.h"

/* Start from {0}, and open `stock`. */
typedef struct {
    supplies stock;
    shelf_counts fixed_room;
    const piece *fixed;                 /* Of the frame in hand. */
    uint64_t fixed_changes;             /* Counts the times that it became another. */
    scene_draft draft;                  /* Its primitives are those of the loose world. */
    lasting_list tables[SECTION_COUNT]; /* Those that start with the fixed world's entries; in bytes. */
    lasting_list prototypes, runs;
    scene_file file;
} assembly;

/* Leaves the frame in `file`, with no light tree. The files' folder is for a converter. The result does not point into
 * the document. */
bool assembly_build(assembly *self, const job_document *frame, const char *files_folder, error_list *warnings,
                    kiln_error *error);
/* Takes back all places but the fixed world's. */
void assembly_clear(assembly *self);
/* The same, and closes all pieces, if there are many. Returns whether it did. */
bool assembly_trim(assembly *self);
void assembly_free(assembly *self);
