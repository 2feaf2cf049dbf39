/* The one file of a stock that is not a piece. It is written last. */
#pragma once

#include "core/batch/pieces.h"
#include "core/batch/stock.h"

typedef struct {
    scene_summary base; /* By which every frame is framed. */
    shelf_counts whole; /* All pieces. */
    bool has_extras;
    stock_size size;
} stock_index;

/* Fails as sections_map does. */
bool stock_read_index(const char *folder, stock_index *out, kiln_error *error);
