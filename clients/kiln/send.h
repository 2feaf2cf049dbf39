/* Submits a job. Large files are named by their digests, and are uploaded only if the server lacks them. */
#pragma once

#include "clients/kiln/http.h"
#include "clients/kiln/parcel.h"

typedef struct {
    bool is_transient; /* Quicker, because nothing is synced to disk, but lost if the daemon stops. */
    bool stores_files;
} send_manner;

/* `out` is the job. A retry never makes a second one. */
bool send_job(connection *link, parcel *job, const command_line *line, send_manner manner, reply *out);
