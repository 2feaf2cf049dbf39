/* Where an encoder puts a file's bytes. */
#pragma once

#include "core/base/file.h"

#include <stdio.h>

/* `write` gets the bytes in their order, from one thread at a time. After it fails it is not called again. */
typedef struct {
    bool (*write)(void *context, const void *data, size_t size, kiln_error *error);
    void *context;
} byte_sink;

/* Appends to a draft, of which it needs only the `fd`. */
byte_sink sink_of_draft(file_draft *draft);

static inline bool sink_write(const byte_sink *sink, const void *data, size_t size, kiln_error *error) {
    return sink->write(sink->context, data, size, error);
}

/* A sink as a stdio stream, whose writes need no checks. It must not move while it is open. */
typedef struct {
    FILE *file;
    const byte_sink *sink;
    size_t size; /* Of what has been flushed. */
    bool failed;
    kiln_error *error;
    char buffer[32 << 10];
} sink_stream;

bool sink_stream_open(sink_stream *stream, const byte_sink *sink, kiln_error *error);
/* False, with the error set, if any write failed. */
bool sink_stream_close(sink_stream *stream);
