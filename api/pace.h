/* Closes connections whose request comes too slowly. libmicrohttpd's timeout starts again at each byte, so a trickle
 * could keep a connection, its upload and its document's memory for ever.
 *
 * A request's head must arrive within the limit, and so must each LIMIT_PACE_BYTES of its body. The time that the
 * daemon takes does not count. */
#pragma once

#include "core/base/error.h"
#include "daemon/clock.h"

#include <microhttpd.h>

enum {
    LIMIT_PACE_BYTES = 64 << 10
};

typedef struct pace_watch pace_watch;

pace_watch *pace_watch_start(usec limit, kiln_error *error);
/* After the last connection has closed. Takes NULL. */
void pace_watch_stop(pace_watch *watch);

/* For MHD_OPTION_NOTIFY_CONNECTION, with the watch as its context. */
void pace_on_connection(void *context, struct MHD_Connection *connection, void **own,
                        enum MHD_ConnectionNotificationCode event);

/* These are for the connection's own thread. The first stops its clock. */
void pace_hold(struct MHD_Connection *connection);
/* Lets the clock go on, after this much more of the body. */
void pace_resume(struct MHD_Connection *connection, size_t bytes);
/* Gives it the whole limit, for a body or for the next head. */
void pace_restart(struct MHD_Connection *connection);
