/* Writes to the arrays of a stage's device. */
#pragma once

#include "core/batch/pieces.h"
#include "core/batch/stage.h"

/* Start from {.target = target}. */
typedef struct {
    stage_target target;
    shelf_counts capacity;
    size_t bytes[STAGE_ARRAY_COUNT];         /* Of each array as it is allocated. */
    lasting_list shadows[STAGE_ARRAY_COUNT]; /* What uploader_table last wrote. */
    bool is_stale[STAGE_ARRAY_COUNT];
    lasting_list scratch;
} uploader;

/* Frees the shelves. Each is allocated anew, with this capacity, when something is first put on it. */
bool uploader_resize(uploader *self, const shelf_counts *capacity, kiln_error *error);

/* Puts a piece's geometry and texels at `place`. Its indices count from 0, and are raised to match. */
bool uploader_piece(uploader *self, const byte_span sections[PIECE_SECTION_COUNT], const shelf_counts *place,
                    kiln_error *error);
/* As they are. */
bool uploader_nodes(uploader *self, size_t first, const bvh_node *nodes, size_t count, kiln_error *error);

/* Makes an array that is no shelf hold `entries`, whose first `kept` bytes are the same as the last time. Sets
 * `changed`, which may be NULL, if it had anything else. */
bool uploader_table(uploader *self, int array, byte_span entries, size_t kept, bool *changed, kiln_error *error);
/* After this, uploader_table relies on nothing that it has written. */
void uploader_forget_tables(uploader *self);
/* Sets `changed` if the copy held other bytes, and gives it these. */
bool uploader_compare(lasting_list *copy, byte_span bytes, bool *changed, kiln_error *error);

void uploader_free(uploader *self);
