/* Has a converter read one stored file for a request, whose thread waits for it. So a bad archive or model meets the
 * converter's limits, and never the daemon. */
#pragma once

#include "core/import/archive.h"
#include "daemon/queue/state.h"

/* Call it without the lock, and with a hold on the order's `file`. It sets the order's memory and threads. */
bool errand_run(service *daemon, const caller *who, convert_order order, const file_sink *sink, kiln_error *error);
