/* Writes the files of tars into a folder, each tar on a thread of its own, while the next ones are fetched. */
#pragma once

#include "clients/kiln/http.h"
#include "clients/kiln/output.h"

#include <pthread.h>

enum {
    UNPACKER_PORTIONS = 6
};

typedef struct {
    reply tar;
    const char *folder;
    output_file file;
    pthread_t thread;
    bool has_thread;
    _Atomic bool has_failed;
} portion;

/* Start from {.folder = folder}. */
typedef struct {
    const char *folder;
    portion portions[UNPACKER_PORTIONS];
    size_t next;
} unpacker;

/* False once a tar has failed, which has then been reported. */
bool unpacker_is_well(const unpacker *self);
/* Waits for a reply that is free to take the next tar. NULL if a tar has failed. */
reply *unpacker_reserve(unpacker *self);
/* Begins to write what that reply now holds. */
void unpacker_start(unpacker *self);
/* Waits for every file, and frees the replies. False if any tar has failed. */
bool unpacker_finish(unpacker *self);
