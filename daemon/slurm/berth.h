/* A remote seat's folder in the spool, which it uses as a local seat uses the data folder.
 *
 *   in/NAME          what the relay has brought of the job's folder; a result is only an empty file
 *   out-N            what the seat has handed over, until the relay has taken it
 *   jobs/ID/NAME     the seat's view of the job's folder. A link stands for a file that the daemon has.
 *   files, cache     links to the entries with the job's document and its scene
 *
 * The calls that take a berth also take NULL, for a local seat, and any thread may make them. If the spool fails, they
 * report that and end the worker. */
#pragma once

#include "daemon/children/protocol.h"
#include "daemon/store/folder.h"

#define BERTH_INBOX "in"

typedef struct berth berth;

result_name berth_name(uint32_t number);
result_name berth_out_name(uint32_t number);

/* Waits until all that the order names can be seen. */
berth *berth_open(const char *worker_folder, unsigned seat, const begin_order *order, usec patience);
const char *berth_root(const berth *self);
/* Waits for a file of the job's folder that the relay has brought since then. */
void berth_take(berth *self, const char *path);
/* Reports each file that has been stored in the job's folder since the last call, and then each that was removed. */
void berth_hand_over(berth *self);
/* Reports these records of a shelf, as one file. Not for NULL. */
void berth_hand_over_frames(berth *self, const byte_span *records, size_t count);
void berth_close(berth *self);
