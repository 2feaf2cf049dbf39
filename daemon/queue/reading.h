/* Turns at reading costly documents. Parsed, a document can take 40 times its size, and a few KiB of formulas can
 * compile to 512 MiB. So only a few such are read at once, and the others wait. Call these without the lock. */
#pragma once

#include "daemon/queue/state.h"

enum {
    LIMIT_READINGS = 4,            /* At once, of which a user has at most half. */
    LIMIT_CHEAP_BYTES = 256 << 10, /* A document of this size with no formulas needs no turn. */
};

/* Waits for a turn if the text needs one. `turn` is then for reading_end, and is otherwise NULL. */
bool reading_begin(service *daemon, const caller *who, byte_span text, account **turn, kiln_error *error);
/* Takes NULL. */
void reading_end(service *daemon, account *turn);
