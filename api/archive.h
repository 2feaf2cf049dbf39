/* Answers with many frames as one zip or tar, which is made as it is sent. */
#pragma once

#include "api/exchange.h"

/* Of the frames, passes and format in the request's query. */
void archive_send(exchange *call, const char *id, archive_kind kind);
/* Takes NULL. */
void archive_feed_close(archive_feed *feed);
