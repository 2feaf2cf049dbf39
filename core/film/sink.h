/* Where an encoder puts a file's bytes. */
#pragma once

#include "core/base/file.h"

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
