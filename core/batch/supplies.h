/* Supplies drafts from a stock, and gives each piece that they use a place on the shelves: the long arrays of a device.
 * Places are handed out one after another, and taken back all at once. */
#pragma once

#include "core/batch/pieces.h"

typedef struct {
    draft_supplier base;
    piece_store store;
    uint32_t last_material_id;
    uint64_t shelving;      /* Counts the times that the shelves were cleared. */
    shelf_counts top;       /* The first free places. */
    lasting_list arrivals;  /* Pointers to the pieces that got a place since the owner last emptied this. */
    uint32_t deepest_shape; /* These two are of the last draft, if the owner clears them. */
    uint32_t sky_pyramid;   /* Its place among the texels. */
} supplies;

/* The folder's name must outlive it. */
void supplies_open(supplies *self, const char *folder, store_role role, bool with_bvh);
/* Takes back every place. The next are handed out from `start` on. */
void supplies_clear(supplies *self, const shelf_counts *start);
void supplies_free(supplies *self);
