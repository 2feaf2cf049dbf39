/* Fills a stock's folder on all cores, with what the first use of each file needs. It only saves time: whatever it
 * leaves out or fails at, the import then makes in order, and reports. */
#pragma once

#include "core/batch/pieces.h"

/* `store` lends its folder, its settings and its Embree, and is not otherwise changed. */
void stock_ahead(job_document *batch, const char *files_folder, piece_store *store);
